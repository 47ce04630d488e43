"""What a member has had forgotten reaches no later prompt.

A wish can be in a note, in passages of earlier conversations, and in the transcript of any conversation that said
it or was told of it. Removing it from a note or from the passages removes it from the others. A transcript only
grows, so each such conversation is marked, and its next turn starts from a summary without the turns that said it.
"""

import json
import re
from collections.abc import Collection, Iterable
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.dispatch import receiver

from agents.models import Forgotten, Message, Run
from workspace.common.text import rough_stems
from workspace.db.compiled import compiled
from workspace.files import actions as files
from workspace.files.models import File
from workspace.files.reading import MEMORY, SHARED, Files
from workspace.knowledge import recall
from workspace.knowledge.models import Page
from workspace.tenants.models import Member

#: A passage repeats a wish if it has this share of its words; or the second, if it reads like a wish itself.
REPEATS, REWORDS = 0.8, 0.6
_FILLERS = rough_stems(
    "always never from now future prefer preference remember please forget that the this and for with you your "
    "user want would like show give use all any about what said"
)
_ASKS_TO_FORGET = re.compile(
    r"^\W*((please|now|ok|okay|(can|could) you)\W+)*(forget|stop remembering)\b", re.IGNORECASE
)


def latest_mark(conversation_id: UUID) -> str | None:
    """It changes whenever the conversation has more to forget."""
    return next((str(id) for id in _latest(conversation_id)), None)


@compiled
def _latest(conversation_id: UUID) -> QuerySet[Forgotten, Any]:
    return (
        Forgotten.objects.filter(conversation=conversation_id)
        .order_by("-pk")
        .values_list("pk", flat=True)[:1]
    )


@transaction.atomic
def forget_passage(member: Member, page: Page) -> None:
    """With its repetitions if it is a wish, and the lines that its turn put into the member's notes."""
    run_id, said = recall.run_of(page), recall.question_of(page)
    _forget(member, [said] if recall.is_standing(said) else [], {run_id})
    own = Files(member)
    for file in own.lasting().filter(path__startswith=f"{MEMORY}/", versions__run_id=run_id).distinct():
        writers, lines = files.writers_of(file), (file.content or "").splitlines()
        if len(kept := [line for line in lines if writers.get(line.strip()) != run_id]) == len(lines):
            continue
        if any(map(str.strip, kept)):
            files.write(own, file.path, "\n".join(kept))
        else:
            files.erase(own, file.path)


@transaction.atomic
def correct_passage(member: Member, page: Page, text: str) -> None:
    _mark(_told_of([f"recall:{page.pk}"], Q(conversation__member=member)), [])
    recall.correct(page, text)


def takes_back(run: Run, *, filed: bool) -> bool:
    """Whether the turn had something forgotten. It names what it took back, so it must not be remembered either."""
    if _ASKS_TO_FORGET.match(run.question):
        wishes = run.member.recalled.filter(basis=recall.STANDING)
        if meant := {recall.run_of(page) for page in wishes if _repeats(page, _words_of(run.question))}:
            _forget(run.member, [], {run.pk, *meant})
            return True
    return filed and run.forgotten.exists()


@receiver(files.lines_removed)
def _forget_lines(member: Member, file: File, lines: Collection[str], runs: set[UUID], **_: Any) -> None:
    readers = Q(run__tenant=member.tenant_id) if file.owner == SHARED else Q(conversation__member=member)
    _mark(_told_of([f"file:{file.path}"], readers), [])
    _forget(member, lines, runs)


def _forget(member: Member, wishes: Collection[str], run_ids: set[UUID]) -> None:
    wanted = list(map(_words_of, wishes))
    # A shared note may have been written in a colleague's turn.
    runs = Run.objects.filter(tenant=member.tenant_id, pk__in=run_ids)
    paths = [recall.path_of(*ids) for ids in runs.values_list("conversation", "pk")]
    pages = list(Page.objects.filter(tenant=member.tenant_id, layer=Page.Layer.RECALL, path__in=paths))
    if wanted:
        pages += [
            page for page in member.recalled.iterator() if any(_repeats(page, words) for words in wanted)
        ]
    told = _told_of(
        [f"recall:{page.pk}" for page in pages],
        Q(conversation__member__in={page.member_id for page in pages}),
    )
    _mark(told, Run.objects.filter(tenant=member.tenant_id, pk__in={*run_ids, *map(recall.run_of, pages)}))
    Page.objects.filter(pk__in=[page.pk for page in pages]).delete()


def _words_of(text: str) -> set[str]:
    return rough_stems(text) - _FILLERS


def _repeats(page: Page, words: set[str]) -> bool:
    """One word alone, such as "euros", picks out only another wish."""
    if not words:
        return False
    if recall.is_standing(said := recall.question_of(page)):
        return len(words & rough_stems(said)) >= REWORDS * len(words)
    return len(words) > 1 and len(words & rough_stems(page.text)) >= REPEATS * len(words)


def _told_of(names: Collection[str], among: Q) -> set[UUID]:
    """The conversations whose briefings have held any of these blocks."""
    if not names:
        return set()
    holding = Q(*(("held__contains", f"{json.dumps(name)}:") for name in names), _connector=Q.OR)
    messages = Message.objects.filter(among).alias(held=Cast("holds", TextField())).filter(holding)
    return set(messages.values_list("conversation", flat=True).distinct())


def _mark(conversations: Iterable[UUID], runs: Iterable[Run]) -> None:
    told = [Forgotten(conversation_id=each) for each in conversations]
    said = [Forgotten(conversation_id=run.conversation_id, run=run) for run in runs]
    Forgotten.objects.bulk_create([*told, *said], batch_size=1000)
