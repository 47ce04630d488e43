"""A tenant's verified queries, parsed once and held in memory. Its own replace the operator's."""

import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from django.db.models import F, Q, QuerySet
from pydantic import BaseModel

from agents.harness.blocks import block
from agents.verified.entries import Entry, Parameter
from agents.verified.filling import with_typed_times
from agents.verified.matching import Pattern
from agents.verified.models import VerifiedQuery
from datasources.stores.executor import run_query
from datasources.stores.kinds import store_class
from datasources.stores.scopes import Scope, scope_of
from workspace.db.compiled import compiled
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

CHOICES_SECONDS = 60
MAX_CHOICES = 5000
EXAMPLES = 2
EXAMPLE_CHARS = 2000
_MOST_KEPT = 2000
_choices: dict[str, tuple[float, list[str]]] = {}


def patterns_of(member: Member) -> list[Pattern]:
    rights = member.rights
    found = (_load(pk, digest) for pk, digest, stamp in _digests(member.tenant_id) if rights.covers(stamp))
    patterns = {pattern.name: pattern for pattern in found if pattern}
    if tried := member.trying("verified"):
        patterns[tried["name"]] = Pattern(tried["name"], Entry.model_validate(tried["entry"]))
    return list(patterns.values())


def is_within(scopes: Sequence[Scope], entry: Entry) -> bool:
    """Whether it names no source, table or column that the member lacks."""
    unseen = {scope.source.name: scope.unseen_names for scope in scopes}
    if not entry.sources <= unseen.keys():
        return False
    return not any(
        re.search(names, text, re.IGNORECASE)
        for names in filter(None, (unseen[source] for source in entry.sources))
        for text in _written_in(entry)
    )


def _written_in(value: Any) -> Iterator[str]:
    """What an entry's author wrote. Not the names of its own fields, since a column may be called `source`."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, BaseModel):
        yield from _written_in(list(vars(value).values()))
    elif isinstance(value, dict):
        yield from _written_in([*value, *value.values()])
    elif isinstance(value, list):
        for each in value:
            yield from _written_in(each)


def patterns_within(member: Member, scopes: Sequence[Scope]) -> list[Pattern]:
    """Those that a model may be shown as examples."""
    return [pattern for pattern in patterns_of(member) if is_within(scopes, pattern.entry)]


@compiled
def _digests(tenant_id: int) -> QuerySet[VerifiedQuery, Any]:
    rows = VerifiedQuery.objects.filter(Q(tenant=None) | Q(tenant=tenant_id))
    return rows.order_by(F("tenant").asc(nulls_first=True), "name").values_list("pk", "digest", "rights")


@lru_cache(8192)
def _load(pk: int, digest: str) -> Pattern | None:
    row = VerifiedQuery.objects.filter(pk=pk).first()
    return Pattern(row.name, Entry.model_validate(row.definition)) if row else None


def choices_of(member: Member, stop: Stop, parameter: Parameter) -> Sequence[str]:
    """Read through the guard, so they are ones that the member may see. Raises as `run_query` does."""
    if not (listing := parameter.values_from):
        return parameter.values
    scope = scope_of(member, listing.source)
    key = scope.fingerprint(listing.query, MAX_CHOICES)
    if not (kept := _choices.get(key)) or kept[0] < time.monotonic():
        found = run_query(scope, listing.query, max_rows=MAX_CHOICES, stop=stop)
        if len(_choices) > _MOST_KEPT:
            _choices.clear()
        kept = _choices[key] = (
            time.monotonic() + CHOICES_SECONDS,
            [row[0] for row in found.rows if isinstance(row[0], str)],
        )
    return kept[1]


def examples(patterns: Sequence[Pattern], kinds: Mapping[str, str], question: str) -> dict[str, str]:
    """Blocks for a model, by name: the verified queries that are most like the question.

    `kinds` has the kind of each source that the model may query.
    """
    usable = [pattern for pattern in patterns if pattern.entry.sources <= kinds.keys()]
    scores = {pattern: pattern.likeness(question) for pattern in usable}
    blocks = {}
    for pattern in sorted((each for each in usable if scores[each] > 0.5), key=lambda each: -scores[each])[
        :EXAMPLES
    ]:
        periods = [name for name, each in pattern.entry.parameters.items() if each.type == "period"]
        queries = (
            json.dumps(
                with_typed_times(store_class(kinds[each.source]), each.model_dump(), periods),
                ensure_ascii=False,
            )
            for each in pattern.entry.queries.values()
        )
        if len(text := "\n".join([pattern.entry.question, *queries])) <= EXAMPLE_CHARS:
            blocks[f"example:{pattern.name}"] = block("example", text)
    return blocks
