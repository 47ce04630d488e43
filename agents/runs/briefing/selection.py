"""Picks what a message needs from things that have a name and a description: by a fast model, else by similarity."""

import logging
import math
from collections.abc import Mapping
from concurrent.futures import Future

from django.conf import settings
from pydantic import BaseModel, ValidationError

from agents.harness.blocks import block
from agents.harness.model import Message, ModelError, Request
from agents.harness.tools import describe
from agents.harness.transcript import from_user, text_block
from agents.runs.briefing.basics import prompt
from agents.runs.durability.leases import Lease
from agents.runs.spending.calling import call_model
from workspace.common.errors import Problem
from workspace.common.text import rough_stems, shorten, words_of
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError, Vector
from workspace.knowledge.search import Question
from workspace.runtime.stop import Stop, Stopped

logger = logging.getLogger(__name__)

MAX_CHOSEN = 4
MAX_OFFERED = 60
DESCRIPTION_CHARS = 300
MESSAGE_CHARS = 1500
SIMILAR = 0.3
EMBEDDING_SECONDS = 2


class Choice(BaseModel):
    chosen: list[str]


def select(lease: Lease, options: Mapping[str, str], previous: str, question: Future[Question]) -> list[str]:
    """`options` are descriptions by name. `previous` is the message before this one, which it may lean on."""
    message = shorten(lease.run.question, MESSAGE_CHARS)
    if len(options) > MAX_OFFERED:
        scores = _similarities(message, options, question.result().vector)
        options = {
            name: options[name] for name in sorted(options, key=lambda name: -scores[name])[:MAX_OFFERED]
        }
    chosen = _by_model(lease, options, previous, message) if settings.DESCANT_SELECTION else None
    if chosen is None:
        scores = _similarities(message, options, question.result().vector)
        chosen = sorted((name for name in options if scores[name] >= SIMILAR), key=lambda name: -scores[name])
    return chosen[:MAX_CHOSEN]


def _by_model(lease: Lease, options: Mapping[str, str], previous: str, message: str) -> list[str] | None:
    listed = "\n".join(f"{name}: {shorten(text, DESCRIPTION_CHARS)}" for name, text in options.items())
    before = [block("previous_message", shorten(previous, 300))] if previous else []
    messages: list[Message] = [
        from_user("\n".join([block("options", listed), *before, block("message", message)]))
    ]
    try:
        with lease.stop.within(settings.DESCANT_SELECTION_SECONDS) as stop:
            return _ask(lease, messages, options, stop)
    except (ModelError, Problem, Stopped) as error:
        logger.info("Similarity will choose, because the selection model could not: %s", error)
    return None


def _ask(lease: Lease, messages: list[Message], options: Mapping[str, str], stop: Stop) -> list[str] | None:
    for _ in range(2):
        request = Request(settings.DESCANT_SELECTION_MODEL, prompt("selection"), messages, max_tokens=150)
        text = call_model(lease, "selection", request, stop).text
        try:
            names = Choice.model_validate_json(text[text.find("{") : text.rfind("}") + 1]).chosen
            return [name for name in dict.fromkeys(names) if name in options]
        except ValidationError as error:
            again = from_user(f'That was not usable ({describe(error)}). Reply only with {{"chosen": […]}}.')
            messages = [*messages, {"role": "assistant", "content": [text_block(text.strip() or "…")]}, again]
    return None


def _similarities(message: str, options: Mapping[str, str], asked: Vector | None) -> dict[str, float]:
    """By meaning or by shared words, whichever is stronger; an option's name in the message settles it."""
    texts = {name: f"{' '.join(words_of(name.rpartition(':')[2]))}: {text}" for name, text in options.items()}
    stems = _stems(message)
    scores = {
        name: 1
        if (own := _stems(name.rpartition(":")[2])) and own <= stems
        else len(stems & _stems(text)) * 0.16
        for name, text in texts.items()
    }
    if not asked:
        return scores
    try:
        described = vectors.embed_kept(EMBEDDING_SECONDS, [*texts.values()])
    except EmbeddingError:
        return scores
    return {
        name: max(scores[name], _cosine(asked, vector)) for name, vector in zip(texts, described, strict=True)
    }


def _stems(text: str) -> set[str]:
    return rough_stems(text) - _COMMON


def _cosine(a: Vector, b: Vector) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b) or 1)


_COMMON = set(
    "the and for that thi with what when how are was you our their about from user want ask use any all".split()
)
