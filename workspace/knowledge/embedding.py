"""Text into vectors: on this machine, or else by a provider through the gateway."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from workspace.common.text import shorten
from workspace.knowledge.default_model import DefaultModel

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
#: After a failed load, such as a download without a network, how long to fail at once instead of retrying.
RETRY_SECONDS = 300
#: On one thread a larger batch is no faster, and 32 long texts take over 100 MB.
BATCH = 4

Vector = list[float]
Embed = Callable[[str, Sequence[str]], list[Vector]]


class EmbeddingError(Exception):
    """The model can't be used. The text names the cause and holds no secret."""


_cores = ThreadPoolExecutor(min(4, os.cpu_count() or 1), thread_name_prefix="descant-batch")
_lock = threading.Lock()
_loaded: dict[str, Any] = {}
_failed: dict[str, tuple[float, str]] = {}


def embed(model: str, texts: Sequence[str]) -> list[Vector]:
    """A name that fastembed knows runs locally. Any other, such as `openai/…`, goes to that provider."""
    if not (local := _local(model)):
        remote: Embed = import_string(settings.DESCANT_PROVIDER_EMBEDDER)
        return remote(model, texts)
    # Batches are padded to their longest text, so like lengths go together.
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    batches = [
        [texts[index] for index in order[start : start + BATCH]] for start in range(0, len(order), BATCH)
    ]
    each = _cores.map if len(batches) > 1 else map
    vectors = dict(zip(order, chain(*each(lambda batch: list(local.embed(batch)), batches)), strict=True))
    return [vectors[index].tolist() for index in range(len(texts))]


def _local(model: str) -> Any:
    with _lock:
        if model not in _loaded:
            when, why = _failed.get(model, (-RETRY_SECONDS, ""))
            if time.monotonic() - when < RETRY_SECONDS:
                raise EmbeddingError(why)
            try:
                _loaded[model] = _load(model)
            except Exception as error:  # fastembed passes on whatever the hub or ONNX Runtime raised.
                why = f"The embedding model {model} could not be loaded: {shorten(str(error), 200)}"
                _failed[model] = time.monotonic(), why
                raise EmbeddingError(why) from error
        return _loaded[model]


def _load(model: str) -> Any:
    cache = settings.DESCANT_RUNTIME / "models"
    if model.lower() == DEFAULT_MODEL.lower():
        return DefaultModel(cache)
    from fastembed import TextEmbedding  # Slow to import.

    if model.lower() not in {entry["model"].lower() for entry in TextEmbedding.list_supported_models()}:
        return None
    # The last two are as for the default model.
    return TextEmbedding(model, cache_dir=str(cache), threads=1, enable_cpu_mem_arena=False)
