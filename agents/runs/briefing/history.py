"""What a turn knows of its conversation: every earlier turn, whichever engine answered it."""

from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from agents.harness.blocks import block
from agents.models import Run
from workspace.artifacts.redaction import without_links
from workspace.common.text import shorten
from workspace.db.compiled import compiled
from workspace.knowledge.recall import is_standing
from workspace.tenants.rights import Rights

TURNS_CHARS = 8000
#: For the user's own words in turns that are too old to be quoted whole.
OLDER_CHARS = 4000
QUOTED_TURNS, REMEMBERED_TURNS = 60, 2000


def earlier_runs(run: Run) -> QuerySet[Run]:
    """Newest first."""
    earlier = Run.objects.filter(conversation_id=run.conversation_id, created_at__lt=run.created_at)
    return earlier.order_by("-created_at")


def remembered_runs(run: Run) -> QuerySet[Run]:
    """Those of them that a model may still be told of."""
    return earlier_runs(run).filter(forgotten=None)


def earlier_turns(run: Run, share: float) -> list[str]:
    """For a model that has no transcript of them."""
    return _in_brief(remembered_runs(run), run.member.rights, share)


def missing_from_transcript(run: Run, share: float) -> dict[str, str]:
    """The fixed engine keeps no transcript, so the brain is told of its turns."""
    if not _any_fixed(run.conversation_id):
        return {}
    turns = _in_brief(remembered_runs(run).filter(engine=Run.Engine.FIXED), run.member.rights, share)
    text = "\n".join(["A simpler assistant answered these turns of this conversation.", *turns])
    return {"fixed_turns": block("earlier", text)} if turns else {}


@compiled
def _any_fixed(conversation_id: UUID) -> QuerySet[Run, Any]:
    return Run.objects.filter(conversation_id=conversation_id, engine=Run.Engine.FIXED).values_list("pk")[:1]


def newest_that_fit(heading: str, newest_first: Iterable[str], room: float) -> list[str]:
    kept = _as_many_as_fit(newest_first, room)
    return [heading, *reversed(kept)] if kept else []


def _as_many_as_fit(texts: Iterable[str], room: float) -> list[str]:
    kept = []
    for text in texts:
        if (room := room - len(text)) < 0:
            break
        kept.append(text)
    return kept


def _in_brief(runs: QuerySet[Run], rights: Rights, share: float) -> list[str]:
    quotes = (_quoted(turn, rights, is_latest=not age) for age, turn in enumerate(runs[:QUOTED_TURNS]))
    if not (quoted := _as_many_as_fit(quotes, TURNS_CHARS * share)):
        return []
    older = runs.values_list("question", flat=True)[len(quoted) : REMEMBERED_TURNS]
    return [*_older_words(list(older), OLDER_CHARS * share), "Earlier turns:", *reversed(quoted)]


def _quoted(turn: Run, rights: Rights, *, is_latest: bool) -> str:
    answer = without_links(turn.answer["answer"]) if turn.answer else f"({turn.status})"
    if not rights.covers_now(turn.rights):
        answer = "(Withheld, because the user's rights have changed since.)"
    return f"User: {shorten(turn.question, 500)}\nYou: {shorten(answer, 1200 if is_latest else 200)}"


def _older_words(newest_first: Sequence[str], room: float) -> list[str]:
    """Wishes such as "only Leeds from now on" get the room first, since they still hold."""
    lines = [f"User: {shorten(question, 300)}" for question in newest_first]
    by_worth = sorted(range(len(lines)), key=lambda age: not is_standing(newest_first[age]))
    kept = by_worth[: len(_as_many_as_fit((lines[age] for age in by_worth), room))]
    oldest_first = [lines[age] for age in sorted(kept, reverse=True)]
    return ["Some of what the user said long ago:", *oldest_first] if kept else []
