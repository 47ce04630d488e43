"""Picks what a message needs from things that have a name and a description.

Similarity picks at once what it is sure of. A fast model is asked about the rest, and nobody waits for it.
"""

import logging
import math
import operator
import threading
from collections.abc import Mapping
from concurrent.futures import Future

from django.conf import settings
from django.db import DatabaseError
from pydantic import BaseModel, ValidationError

from agents.harness.blocks import block
from agents.harness.model import ModelError, Request
from agents.harness.transcript import from_user
from agents.runs.briefing.basics import prompt
from agents.runs.durability.changes import LeaseLost
from agents.runs.durability.leases import Lease
from agents.runs.spending.calling import call_model
from workspace.common.errors import Problem
from workspace.common.text import rough_stems, shorten, words_of
from workspace.knowledge import vectors
from workspace.knowledge.embedding import EmbeddingError, Vector
from workspace.runtime.stop import Stop, Stopped

logger = logging.getLogger(__name__)

MAX_CHOSEN = 4
MAX_OFFERED = 60
DESCRIPTION_CHARS = 300
MESSAGE_CHARS = 1500
#: From the first score on, similarity was never wrong on labelled messages. From the second, it is a fair guess.
SURE, LIKELY = 0.5, 0.3
EMBEDDING_SECONDS = 2


class Choice(BaseModel):
    chosen: list[str]


#: Clear while the fast model's last call in this process failed.
_model_works = threading.Event()
_model_works.set()


class Selection:
    """For one message. Making it starts the model's call."""

    def __init__(self, lease: Lease, options: Mapping[str, str], previous: str, asked: Vector | None) -> None:
        """`options` are descriptions by name. `previous` is the message before this one, which it may lean on."""
        self._lease, self._message = lease, shorten(lease.run.question, MESSAGE_CHARS)
        scores = _similarities(self._message, options, asked)
        ranked = sorted(options, key=lambda name: -scores[name])
        self._likely = [name for name in ranked if scores[name] >= LIKELY][:MAX_CHOSEN]
        has_model = settings.DESCANT_SELECTION and _model_works.is_set()
        self.sure = [name for name in self._likely if scores[name] >= SURE or not has_model]
        #: The further names, once they are known. It never fails.
        self.further: Future[list[str]] = Future()
        self._unwanted = Stop()
        unsure = set([name for name in ranked if name not in self.sure][:MAX_OFFERED])
        if not (unsure and settings.DESCANT_SELECTION):
            self.further.set_result([])
            return
        offered = {name: text for name, text in options.items() if name in unsure}
        threading.Thread(
            target=self._choose, args=(offered, previous), daemon=True, name="descant-selection"
        ).start()

    def give_up(self) -> None:
        """Ends the model's call, if that is still going."""
        self._unwanted.set("it is no longer needed")

    def _choose(self, options: Mapping[str, str], previous: str) -> None:
        chosen = self._likely
        try:
            with (
                self._lease.stop.within(settings.DESCANT_SELECTION_SECONDS) as stop,
                self._unwanted.interrupting(lambda: stop.set("it is no longer needed")),
            ):
                chosen = [
                    name for name in dict.fromkeys(self._ask(options, previous, stop)) if name in options
                ]
            _model_works.set()
        except (ModelError, Problem, Stopped, ValidationError) as error:
            logger.info("Similarity chooses, because the selection model could not: %s", type(error).__name__)
            if not (self._lease.stop.reason or isinstance(error, Problem)):  # Those are this run's own.
                _model_works.clear()
        except (LeaseLost, DatabaseError):  # The step's own thread will meet the same.
            pass
        finally:
            self.further.set_result([name for name in chosen if name not in self.sure][:MAX_CHOSEN])

    def _ask(self, options: Mapping[str, str], previous: str, stop: Stop) -> list[str]:
        listed = "\n".join(f"{name}: {shorten(text, DESCRIPTION_CHARS)}" for name, text in options.items())
        before = [block("previous_message", shorten(previous, 300))] if previous else []
        asking = from_user("\n".join([block("options", listed), *before, block("message", self._message)]))
        request = Request(settings.DESCANT_SELECTION_MODEL, prompt("selection"), [asking], max_tokens=150)
        text = call_model(self._lease, "selection", request, stop).text
        return Choice.model_validate_json(text[text.find("{") : text.rfind("}") + 1]).chosen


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
    return sum(map(operator.mul, a, b)) / (math.hypot(*a) * math.hypot(*b) or 1)


_COMMON = set(
    "the and for that thi with what when how are was you our their about from user want ask use any all".split()
)
