"""Finds one tenant's data in a mend for all tenants.

A value is one tenant's if only that tenant's runs have it, among those that the mend is for, and neither the
pages that all tenants read nor a second tenant's samples do.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agents.insights.subjects import Subject, comment_on
from agents.insights.topics import names_in
from agents.insights.troubles import data_cited
from workspace.common.text import text_or_json
from workspace.knowledge.models import Page
from workspace.tenants.models import Member

LEAST_CHARS, MOST_CHARS = 3, 300
#: A comment with fewer words could be anybody's.
COMMENT_WORDS = 4
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_FIGURE = re.compile(r"(?<![\w.,-])\d[\d,]*(?:\.\d+)?(?![\w-])")
_DATE_OR_SPAN = re.compile(r"\d{4}-\d\d.*|(\d+ )?(second|minute|hour|day|week|month|quarter|year)s?")
_SQL_TEXT = re.compile(r"'((?:[^']|'')*)'")
_ROW_BY_ID = re.compile(r"\b(?:\w*_id|id)\"?\s*(?:=|:|in\s*\()\s*'?[\w-]*\d[\w-]*", re.IGNORECASE)


@dataclass(frozen=True)
class Leak:
    value: str
    tenant: str
    #: It is a row's value, a figure, or the tenant's or a member's name. Otherwise it may be the product's own word.
    is_certain: bool


class Privacy:
    def __init__(self, subject: Subject) -> None:
        self._subject = subject
        self._slugs = {each.tenant_id: each.tenant.slug for each in subject.latest}

    def leaks_in(self, text: str) -> list[Leak]:
        said = " ".join(text.replace("''", "'").lower().split())
        figures = set(_figures_in(said))
        members = Member.objects.filter(email__in=_ADDRESS.findall(said)).values_list("email", "tenant__slug")
        leaks = [Leak(address, slug, True) for address, slug in members]
        for value, tenants in self._seen.items():
            if len(tenants) > 1 or not (value in figures or (value in said and _has(said, value))):
                continue
            [(tenant_id, is_certain)] = tenants.items()
            if not self._is_everyones(value) and (sampled := self._tenants_with_code(value)) < 2:
                leaks.append(Leak(value, self._slugs[tenant_id], is_certain and not sampled))
        return leaks

    @cached_property
    def _seen(self) -> dict[str, dict[int, bool]]:
        """By value and tenant: whether it is surely data."""
        seen: dict[str, dict[int, bool]] = defaultdict(dict)
        for tenant_id, found, is_certain in self._values():
            value = " ".join(found.lower().split())
            if LEAST_CHARS <= len(value) <= MOST_CHARS and not _DATE_OR_SPAN.fullmatch(value):
                seen[value][tenant_id] = is_certain or seen[value].get(tenant_id, False)
        return seen

    def _values(self) -> Iterator[tuple[int, str, bool]]:
        for each in self._subject.latest:
            comment, cited = comment_on(each), data_cited(each.run.answer)
            cells = [cell for result in cited for row in result["rows"] for cell in _scalars(row)]
            certain = [
                each.tenant.name,
                *(cell for cell in cells if isinstance(cell, str) and not _is_number(cell)),
            ]
            certain += _figures_in(
                " ".join([each.run.question, comment, *map(str, filter(_is_number, cells))])
            )
            likely = [each.tenant.slug, *names_in(each.run.question), *names_in(comment)]
            likely += [*_ADDRESS.findall(f"{each.run.question} {comment}")]
            likely += [comment] if len(comment.split()) >= COMMENT_WORDS else []
            yield from ((each.tenant_id, value, True) for value in certain)
            yield from ((each.tenant_id, value, False) for value in likely)
        for result in self._subject.results:
            literals = [*_literals(result["query"]), *_ROW_BY_ID.findall(text_or_json(result["query"]))]
            yield from ((result["run__tenant"], value, False) for value in literals)

    @staticmethod
    def _is_everyones(value: str) -> bool:
        pages = Page.objects.filter(
            tenant=None, stamp__regex=f"^(?!{Member.STAND_IN})", text__icontains=value
        )
        return any(_has(text.lower(), value) for text in pages.values_list("text", flat=True)[:50])

    @staticmethod
    def _tenants_with_code(value: str) -> int:
        samples = Page.objects.filter(
            layer=Page.Layer.SAMPLE, text__icontains=json.dumps(value, ensure_ascii=False)
        )
        return len(samples.values_list("tenant").distinct()[:2])


def _has(text: str, value: str) -> bool:
    return bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", text))


def _is_number(cell: Any) -> bool:
    return bool(_FIGURE.fullmatch(str(cell).lstrip("-")))


def _figures_in(text: str) -> Iterator[str]:
    """In one spelling. Small numbers, round ones and years say nothing of anybody."""
    for figure in _FIGURE.findall(text):
        plain = figure.replace(",", "")
        plain = plain.rstrip("0").rstrip(".") if "." in plain else plain
        if len(plain.replace(".", "")) > 3 and not re.fullmatch(r"(19|20)\d\d|10+|3600|86400", plain):
            yield plain


def _scalars(part: Any) -> Iterator[Any]:
    if isinstance(part, list | dict):
        for each in part.values() if isinstance(part, dict) else part:
            yield from _scalars(each)
    else:
        yield part


def _literals(query: Any) -> list[str]:
    if isinstance(query, str):
        return [each.replace("''", "'").strip("%") for each in _SQL_TEXT.findall(query)]
    return [each for each in _scalars(query) if isinstance(each, str) and not each.startswith("$")]
