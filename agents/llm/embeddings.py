"""Embeddings from a provider."""

from collections.abc import Sequence
from itertools import islice

from agents.llm.faults import diagnose
from agents.llm.library import litellm
from agents.llm.providers import missing_key
from workspace.knowledge.embedding import EmbeddingError, Vector
from workspace.runtime import background

BATCH = 96
SECONDS = 20


def embed(model: str, texts: Sequence[str]) -> list[Vector]:
    if "/" not in model or model.partition("/")[0] not in litellm().provider_list:
        raise EmbeddingError(
            f"{model} is neither a model that fastembed knows nor a provider's, such as openai/…."
        )
    if variable := missing_key(model):
        raise EmbeddingError(f"The embedding model {model} needs a key. Set {variable}.")
    vectors: list[Vector] = []
    remaining = iter(texts)
    while batch := list(islice(remaining, BATCH)):
        try:
            reply = background.submit(
                litellm().aembedding(model=model, input=batch, timeout=SECONDS)
            ).result()
        except Exception as error:
            cause = diagnose(error, model).error
            why = f"A text is too long for {model}." if cause.code == "context_window" else str(cause)
            raise EmbeddingError(why) from None
        vectors += [item["embedding"] for item in sorted(reply.data, key=lambda item: item["index"])]
    return vectors
