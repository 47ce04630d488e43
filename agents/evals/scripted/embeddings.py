"""OpenAI's embeddings. A vector is a hashed bag of words, so texts that share words are near."""

import base64
import hashlib
import math
import re
import struct
from collections import Counter
from typing import Any

from agents.evals.scripted.meter import tokens_in
from agents.evals.scripted.rules import require
from agents.evals.scripted.wire import Json

MAX_INPUTS = 2048
MAX_INPUT_TOKENS = 8192
MAX_REQUEST_TOKENS = 300_000
#: Each word takes several places, so that one collision doesn't make two words equal.
_PLACES_PER_WORD = 8


def answer_embeddings(body: Json) -> Json:
    """Raises Rejected where OpenAI would answer 400."""
    model, inputs = body["model"], _inputs(body["input"])
    widest = 3072 if model.endswith("-large") else 1536
    size = widest if body.get("dimensions") is None else body["dimensions"]
    require(type(size) is int and 1 <= size <= widest, f"Invalid 'dimensions': must be from 1 to {widest}.")
    encoding = body.get("encoding_format") or "float"
    require(encoding in ("float", "base64"), "Invalid 'encoding_format': must be 'float' or 'base64'.")
    counts = [tokens_in(len(each.encode())) if isinstance(each, str) else len(each) for each in inputs]
    require(
        max(counts) <= MAX_INPUT_TOKENS,
        f"This model's maximum context length is {MAX_INPUT_TOKENS} tokens, "
        f"however you requested {max(counts)} tokens.",
    )
    total = sum(counts)
    require(
        total <= MAX_REQUEST_TOKENS, f"Requested {total} tokens, max {MAX_REQUEST_TOKENS} tokens per request"
    )
    data = [
        {"object": "embedding", "index": index, "embedding": _encoded(_vector(each, size), encoding)}
        for index, each in enumerate(inputs)
    ]
    usage = {"prompt_tokens": total, "total_tokens": total}
    return {"object": "list", "data": data, "model": model, "usage": usage}


def _inputs(given: Any) -> list[str | list[int]]:
    inputs = [given] if isinstance(given, str) or _is_tokens(given) else given
    require(
        isinstance(inputs, list)
        and (all(isinstance(each, str) for each in inputs) or all(map(_is_tokens, inputs))),
        "Invalid 'input': expected a string, or an array of strings, of tokens or of token arrays.",
    )
    require(inputs and all(inputs), "Invalid 'input': it cannot be empty or hold an empty string.")
    require(len(inputs) <= MAX_INPUTS, f"Invalid 'input': array length must be {MAX_INPUTS} or less.")
    return list(inputs)


def _is_tokens(given: Any) -> bool:
    return isinstance(given, list) and all(type(each) is int for each in given)


def _vector(text: str | list[int], size: int) -> list[float]:
    words = (re.findall(r"[^\W_]+", text.casefold()) or [text]) if isinstance(text, str) else map(str, text)
    vector = [0.0] * size
    for word, count in Counter(words).items():
        digest = hashlib.shake_128(word.encode()).digest(4 * _PLACES_PER_WORD)
        for (number,) in struct.iter_unpack("<I", digest):
            vector[(number >> 1) % size] += count if number & 1 else -count
    if not (length := math.hypot(*vector)):  # In very few dimensions, the words can cancel out.
        vector[0] = length = 1.0
    return [value / length for value in vector]


def _encoded(vector: list[float], encoding: str) -> str | list[float]:
    packed = struct.pack(f"<{len(vector)}f", *vector)
    if encoding == "base64":
        return base64.b64encode(packed).decode()
    return list(struct.unpack(f"<{len(vector)}f", packed))  # Rounded alike in both encodings.
