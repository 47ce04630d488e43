"""What a member said and was told in earlier conversations. Nobody else can find it."""

import re
from collections.abc import Iterator
from uuid import UUID

from django.db.models import Q, QuerySet

from workspace.common.errors import NotFound
from workspace.common.text import digest, shorten
from workspace.db.compiled import compiled
from workspace.knowledge.actions import save_page
from workspace.knowledge.models import Page
from workspace.knowledge.passages import Passage
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question, matches
from workspace.tenants.models import Member

QUESTION_CHARS = 500
ANSWER_CHARS = 300
RELEVANT = 2
STANDING = "standing"
MAX_STANDING = 3
#: A wish for later answers, which no later question need resemble.
_STANDING = re.compile(
    r"\b(always|from now on|in (the )?future|going forward|(i|we)('d| would)? prefer|preference"
    r"|remember|call me|never (use|show|give|include|count)|henceforth|from here on|until (i say|further)"
    r"|by default|when(ever)? i (ask|say)|(every|each) time i|keep in mind|stick to|only interested"
    r"|(i|we) only (care|want|need|look|manage|cover|handle|work))\b",
    re.IGNORECASE,
)


def is_standing(message: str) -> bool:
    return bool(_STANDING.search(message))


def has_standing(member: Member) -> bool:
    return bool(_any_standing(member.pk))


_any_standing = compiled(
    lambda member_id: Page.objects.filter(member=member_id, basis=STANDING).values_list("pk")[:1]
)


def remember(
    member: Member,
    reader: Reader,
    conversation_id: UUID,
    run_id: UUID,
    question: str,
    answer: str,
    *,
    filed: bool,
) -> None:
    """`filed`: the turn wrote a lasting file, which carries any wish better than this can."""
    # Citations mean something else in another conversation.
    said = shorten(" ".join(re.sub(r" ?\[r\d+\]", "", answer).split()), ANSWER_CHARS)
    text = f"User: {shorten(question, QUESTION_CHARS)}\nYou: {said}"
    basis = STANDING if not filed and is_standing(question) else ""
    passage = Passage("", text, f"{shorten(question, QUESTION_CHARS)} {said}")
    save_page(
        member.tenant_id,
        path_of(conversation_id, run_id),
        Page.Layer.RECALL,
        text,
        [passage],
        member=member,
        basis=basis,
        stamp=_stamp(member, reader),
    )


def path_of(conversation_id: UUID, run_id: UUID) -> str:
    return f"{conversation_id}/{run_id}"


def run_of(page: Page) -> UUID:
    return UUID(page.path.partition("/")[2])


def question_of(page: Page) -> str:
    return page.text.partition("\nYou: ")[0].removeprefix("User: ")


def still_shown(page: Page, member: Member, reader: Reader) -> str:
    """An answer that was given under other rights may hold what is now hidden, so only its question is left."""
    is_from_before_stamps = not page.stamp and not member.group_id
    is_shown = is_from_before_stamps or page.stamp == _stamp(member, reader)
    return page.text if is_shown else page.text.partition("\nYou: ")[0]


def _stamp(member: Member, reader: Reader) -> str:
    return digest(*sorted(reader.stamps), *filter(None, [member.rights.own]))


def recalled(member: Member, conversation_id: UUID, question: Question) -> list[Page]:
    folder = f"{conversation_id}/"
    if not _any_earlier(member.pk, folder):
        return []
    relevant = [
        match for match in matches(_earlier_ids.sql(member.pk, folder), question) if match.is_relevant
    ]
    relevant.sort(key=lambda match: (match.similarity + match.coverage / 3, match.chunk_id), reverse=True)
    best = list({match.text: match.page["path"] for match in relevant}.values())[:RELEVANT]
    return _best_and_standing(member.pk, folder, *best)


def _earlier(member_id: int, own_folder: str) -> QuerySet[Page]:
    return Page.objects.filter(member=member_id).exclude(path__startswith=own_folder)


_earlier_ids = compiled(lambda member_id, folder: _earlier(member_id, folder).values_list("pk"))
_any_earlier = compiled(lambda member_id, folder: _earlier(member_id, folder).values_list("pk")[:1])


@compiled
def _best_and_standing(member_id: int, own_folder: str, *paths: str) -> QuerySet[Page]:
    earlier = _earlier(member_id, own_folder)
    standing = earlier.filter(basis=STANDING).order_by("-pk")[:MAX_STANDING]
    return earlier.filter(Q(path__in=paths) | Q(pk__in=standing)).order_by("pk")


def of_conversation(member: Member, conversation_id: UUID) -> QuerySet[Page]:
    return member.recalled.filter(path__startswith=f"{conversation_id}/")


def passage(member: Member, page_id: int) -> Page:
    if page := member.recalled.filter(pk=page_id).first():
        return page
    raise NotFound("There is no such passage.")


def found_by(words: str, pages: QuerySet[Page], member: Member, reader: Reader) -> Iterator[Page]:
    """Those that show every word. An answer that is withheld is not searched, or a guess could tell what it holds."""
    wanted = words.lower().split()
    for page in pages.filter(*(Q(text__icontains=word) for word in wanted)).iterator(200):
        if all(word in still_shown(page, member, reader).lower() for word in wanted):
            yield page


def correct(page: Page, text: str) -> None:
    basis = STANDING if page.basis == STANDING or is_standing(text) else ""
    passages = [Passage("", text, text)]
    save_page(page.tenant_id, page.path, Page.Layer.RECALL, text, passages, member=page.member, basis=basis)
