"""Checks an answer against the stored results, and gives it its citations and figures."""

from dataclasses import asdict, replace
from typing import Any

from agents.harness import figures
from agents.harness.results import Results
from agents.models import Run
from agents.runs.answer.files import mentions_in
from agents.runs.results import describe_result
from workspace.files.reading import Files

CITED_ROWS = 100
RECENT_QUESTIONS = 20


def users_words(run: Run) -> list[str]:
    return [*_asked(run), *_remembered(run)]


def _asked(run: Run) -> list[str]:
    asked = Run.objects.filter(conversation_id=run.conversation_id, created_at__lte=run.created_at)
    return list(asked.order_by("-created_at").values_list("question", flat=True)[:RECENT_QUESTIONS])


def _remembered(run: Run) -> list[str]:
    """Lines that a person wrote first. What the agent wrote down counts only as the user first said it."""
    lasting, words = Files(run.member).lasting(), []
    for file in lasting.filter(size__lte=20_000).prefetch_related("versions")[:50]:
        by_agent: dict[str, bool] = {}
        for version in sorted(file.versions.all(), key=lambda version: -version.number):
            by_agent |= dict.fromkeys((version.content or "").splitlines(), bool(version.run_id))
        words += [line for line in (file.content or "").splitlines() if not by_agent[line]]
    filed = run.member.runs.filter(pk__in=lasting.values("versions__run_id"))
    return [*words, *filed.order_by("-created_at").values_list("question", flat=True)[:50]]


def checked(run: Run, text: str, results: Results, *also_given: str, locale: str = "en") -> figures.Checked:
    """With the question alone if that is enough, since a figure that a result backs is better cited than excused."""
    text = (mentions := mentions_in(run)).plain(text)
    found = figures.check(text, results, [run.question, *also_given], locale=locale)
    if found.faults:
        found = figures.check(text, results, [*_asked(run), *also_given], _remembered(run), locale)
    return replace(found, faults=[*found.faults, *mentions.faults(text)])


def as_event(answer: figures.Checked) -> dict[str, Any]:
    return {
        "answer": answer.marked,
        "citations": [describe_result(result, CITED_ROWS) for result in answer.cited],
        "figures": [asdict(figure) | {"cells": list(map(list, figure.cells))} for figure in answer.figures],
    }
