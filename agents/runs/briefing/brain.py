"""The brain's briefing for one turn: only what the conversation doesn't hold yet."""

from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from agents.harness.blocks import block
from agents.harness.results import Found
from agents.metrics.showing import metric_blocks
from agents.models import Run
from agents.runs.briefing import attachments, basics, history, memory, selection
from agents.runs.durability.leases import Lease
from agents.tools.integration_listing import listing
from agents.tools.skills import held_skill, skill_block
from agents.tools.wiki import as_found
from agents.verified.library import examples, patterns_within
from agents.wiki.building import reader_of
from agents.wiki.excerpts import Excerpt, excerpts, holds_of
from agents.wiki.first_use import look_up_tables
from agents.wiki.glossary import held_glossary
from agents.wiki.outline import outline_of
from datasources.integrations.errors import NotSent
from datasources.integrations.executor import tools_of
from datasources.integrations.kinds import MAIL_TO_MEMBERS
from datasources.metrics.library import library_of
from datasources.stores.scopes import Scope
from workspace.common.errors import Problem
from workspace.common.text import digest, shorten
from workspace.knowledge import ranking
from workspace.knowledge.ranking import Hit
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question
from workspace.knowledge.skills.parsing import Skill
from workspace.runtime.stop import Stopped

EMBEDDING_SECONDS = 2
SMALL_SCHEMA_CHARS = 10_000
#: For tables in a conversation's first turn, and in each later one.
FIRST_TABLES_CHARS, LATER_TABLES_CHARS = 10_000, 4000
PASSAGES_CHARS = 2000
SKILLS_CHARS = 24_000
CATALOG_CHARS = 1000
LISTING_SECONDS = 8
HITS = 10


@dataclass
class Briefing:
    now: str
    held: Mapping[str, str]
    blocks: list[str] = field(default_factory=list)
    #: From the operator's pages. They are stored as a result, so that the answer can cite them.
    passages: Found | None = None
    #: Uploaded tables that are not results yet.
    tables: list[Found] = field(default_factory=list)
    holds: dict[str, str] = field(default_factory=dict)
    pages: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    outages: list[str] = field(default_factory=list)

    pending: "Pending | None" = None

    def take(self, more: "Briefing") -> None:
        self.blocks += more.blocks
        self.holds |= more.holds
        self.skills += more.skills
        self.outages += more.outages

    def add(self, blocks: Mapping[str, str]) -> None:
        """By name. A block goes in unless the last one of its name was the same."""
        for name, text in blocks.items():
            if self.held.get(name) != (mark := digest(text)[:12]):
                self.blocks.append(text)
                self.holds[name] = mark


@dataclass(frozen=True)
class Pending:
    """What the fast model may yet choose, and how to brief the brain on that."""

    choice: selection.Selection
    about: Callable[[Collection[str]], Briefing]


def brief(
    lease: Lease,
    scopes: Sequence[Scope],
    skills: Collection[Skill],
    integrations: Mapping[str, str],
    held: Mapping[str, str],
    share: float,
) -> Briefing:
    run = lease.run
    briefing = Briefing(basics.about_now(run.member, run.created_at), held)
    new = [skill for skill in skills if not held_skill(skill).items() <= held.items()]
    options = {f"skill:{skill.name}": skill.description for skill in new if not skill.always}
    options |= {
        key: text
        for name, text in integrations.items()
        if (key := f"integration:{name}") not in held and text != MAIL_TO_MEMBERS
    }
    question = Question.embedded(run.question, EMBEDDING_SECONDS)
    previous = _previous(run) if held and options else ""
    choice = selection.Selection(lease, options, previous, question.vector)
    about = partial(_about_chosen, lease, new, f"{run.question} {shorten(previous, 200)}", share)
    briefing.add({f"kind:{scope.source.kind}": basics.about_kind(scope.source.kind) for scope in scopes})
    briefing.add({f"source:{name}": text for name, text in basics.about_sources(scopes).items()})
    kinds = {scope.source.name: scope.source.kind for scope in scopes}
    briefing.add(examples(patterns_within(run.member, scopes), kinds, run.question))
    briefing.add(metric_blocks(library_of(scopes), run.question, kinds))
    reader = reader_of(run.member.tenant_id, scopes)
    _add_pages(briefing, reader, scopes, question, share)
    briefing.add({"user": basics.about_member(run.member)} | memory.lasting_files(run, held, share))
    briefing.add(memory.recalled(run, reader, question))
    briefing.add(history.missing_from_transcript(run, share))
    files, briefing.tables = attachments.news(run)
    briefing.add(files)
    briefing.pending = Pending(choice, about)
    briefing.take(about([*(f"skill:{skill.name}" for skill in new if skill.always), *choice.sure]))
    catalogs = {
        "skills": {skill.name: skill.description for skill in skills if not skill.always},
        "integrations": integrations,
    }
    briefing.add({tag: block(tag, _catalog(each)) for tag, each in catalogs.items() if each or tag in held})
    return briefing


def _about_chosen(
    lease: Lease, skills: Sequence[Skill], request: str, share: float, chosen: Collection[str]
) -> Briefing:
    """`request` is the message with the one before it, since it may only say "now cancel it"."""
    briefing = Briefing("", {})
    if wanted := [name.removeprefix("integration:") for name in chosen if name.startswith("integration:")]:
        with ThreadPoolExecutor(len(wanted), thread_name_prefix="descant-listing") as pool:
            list(pool.map(partial(_add_integration, briefing, lease, request), wanted))
    _add_skills(briefing, [skill for skill in skills if f"skill:{skill.name}" in chosen], share)
    return briefing


def _catalog(descriptions: Mapping[str, str]) -> str:
    described = "\n".join(f"{name}: {shorten(text, 100)}" for name, text in descriptions.items())
    return (
        described if len(described) <= CATALOG_CHARS else shorten(", ".join(descriptions), 2 * CATALOG_CHARS)
    )


def _add_integration(briefing: Briefing, lease: Lease, request: str, name: str) -> None:
    try:
        with lease.stop.within(LISTING_SECONDS, "it did not answer in time") as stop:
            text, holds = listing(name, tools_of(lease.run.member, name, stop), request)
    except (NotSent, Problem, Stopped) as error:
        text, holds = block("integration", f"Unavailable now: {error}", name=name), {}
        briefing.outages.append(f"The integration `{name}` is unavailable: {error}")
    briefing.blocks.append(text)
    briefing.holds.update(holds)


def _previous(run: Run) -> str:
    return history.remembered_runs(run).values_list("question", flat=True).first() or ""


def _add_pages(
    briefing: Briefing, reader: Reader, scopes: Sequence[Scope], question: Question, share: float
) -> None:
    held, outline = briefing.held, outline_of(reader)
    tables = outline.all_tables(SMALL_SCHEMA_CHARS * share, SMALL_SCHEMA_CHARS, held)
    if tables is None:
        hits = ranking.search(reader, question, HITS + 5)
        # "And last month?" needs no new table, though some table is always nearest.
        is_news = not held or any(hit.table and hit.is_relevant for hit in hits)
        wanted = [hit for hit in hits if hit.table][:HITS] if is_news else []
        look_up_tables(reader, scopes, wanted)
        tables = excerpts(reader, wanted, share * (LATER_TABLES_CHARS if held else FIRST_TABLES_CHARS), held)
    else:
        hits = ranking.matching_pages(reader, question)[: HITS + 5] if outline.has_documents else []
    briefing.blocks += map(str, tables)
    briefing.pages = [table.path for table in tables]
    relevant = [hit for hit in hits if not hit.table and hit.is_relevant]
    documents = _add_documents(briefing, reader, outline.glossary, relevant, share)
    briefing.passages = as_found(question, documents) if documents else None
    briefing.holds |= holds_of([*tables, *documents])


def _add_documents(
    briefing: Briefing, reader: Reader, glossary: Sequence[Excerpt], relevant: Sequence[Hit], share: float
) -> list[Excerpt]:
    """Returns what is to be citable. A glossary that the question doesn't touch uses up no result's id."""
    held, paths = briefing.held, {hit.path for hit in relevant}
    marks = {page.path: digest(page.text)[:12] for page in glossary}
    new = [page for page in glossary if held.get(held_glossary(page.path)) != marks[page.path]]
    briefing.holds |= {held_glossary(page.path): marks[page.path] for page in new}
    briefing.blocks += [str(page) for page in new if page.path not in paths]
    others = [hit for hit in relevant if hit.path not in {page.path for page in new}]
    return [
        *(page for page in new if page.path in paths),
        *excerpts(reader, others, share * PASSAGES_CHARS, held),
    ]


def _add_skills(briefing: Briefing, skills: list[Skill], share: float) -> None:
    room = SKILLS_CHARS * share
    for skill in skills:
        if len(skill.body) <= room:
            room -= len(skill.body)
            briefing.blocks.append(skill_block(skill))
            briefing.holds |= held_skill(skill)
            briefing.skills.append(skill.name)
        else:
            briefing.blocks.append(
                block("skill", "Not shown for lack of room. Read it with load_skill.", name=skill.name)
            )
