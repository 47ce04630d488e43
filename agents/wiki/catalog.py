"""A table's page as the catalog and the policy give it, the same for every tenant."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agents.wiki.codes import is_named_as_code, may_hold_codes
from agents.wiki.joining import Join, joins_of, polymorphic_joins
from agents.wiki.plans import Plan
from agents.wiki.rendering import (
    CODES_SHOWN,
    COLUMNS_PER_PASSAGE,
    Line,
    join_clause,
    listed,
    one_line,
    path_of,
    plain_words,
    rendered,
)
from agents.wiki.units import unit_of
from agents.wiki.unseen import Unseen
from datasources.stores.policy import Policy
from datasources.stores.probes import Field, Probes
from datasources.stores.protocol import JSON_TYPES, Column, Table
from workspace.common.text import shorten
from workspace.knowledge.passages import Passage

COMMENT_CHARS = 600
MAX_OWN_JOINS = 30
MAX_INCOMING_JOINS = 8
MAX_FIELDS = 30
_SHORTER_TYPES = {
    "character varying": "varchar",
    " without time zone": "",
    " with time zone": "tz",
    "double precision": "float8",
    "integer": "int",
}
_TEXT = re.compile(r"char|text|string")


@dataclass(frozen=True)
class CatalogPage:
    text: str
    passages: list[Passage]
    #: The paths of the tables that it joins to, or may.
    neighbours: list[str]
    plan: Plan


class Catalog:
    """One source's visible tables."""

    def __init__(
        self,
        source: str,
        tables: Sequence[Table],
        policy: Policy,
        probes: Probes,
        absent: Sequence[Table] = (),
    ) -> None:
        self._source, self._policy, self._probes = source, policy, probes
        self._unseen = Unseen(tables, policy, absent)
        self._own: dict[str, list[Join]] = defaultdict(list)
        self._incoming: dict[str, list[Join]] = defaultdict(list)
        typed = list(polymorphic_joins(tables, policy, self._unseen.shows))
        untyped = {replace(join, when=None) for join in typed}
        for join in (*(join for join in joins_of(tables) if join not in untyped), *typed):
            if join.is_guess and self._is_to_the_tenant(join):
                continue
            self._own[join.table].append(join)
            if join.parent != join.table:
                self._incoming[join.parent].append(join)

    def page(self, table: Table) -> CatalogPage:
        own, incoming = self._own[table.name], self._incoming[table.name]
        rule, comment = self._policy.rule(table.name), self._comment(table, table.comment)
        labels = {
            name: codes
            for name, codes in (rule.labels if rule else {}).items()
            if self._unseen.shows(table, name)
        }
        head = [Line(f"# {table.name}"), *([Line(comment, comment)] if comment else []), *self._joins(table)]
        keyed = {*table.primary_key, *(column for join in own for column in join.columns)}
        # On a wide table only the first passage may be shown, and joins need the keys.
        wide = len(table.columns) > COLUMNS_PER_PASSAGE
        columns = sorted(table.columns, key=lambda column: wide and column.name not in keyed)
        lines = [self._column(table, column, labels.get(column.name, {})) for column in columns]
        declared = {column.name for column in columns}
        lines += [_labelled(name, codes) for name, codes in labels.items() if name not in declared]
        page = rendered(self._source, table.name, head, lines)
        name = Passage.naming(plain_words(table.name.rpartition(".")[2]) or table.name)
        telling = [join for join in (*own, *incoming) if not self._is_to_the_tenant(join)]
        joined = {name for join in telling for name in (join.table, join.parent)}
        return CatalogPage(
            page.text,
            [*page.passages, name],
            [path_of(self._source, other) for other in sorted(joined - {table.name})],
            self._plan(table, labels),
        )

    def _tenant_columns(self, table: str) -> set[str]:
        rule = self._policy.rule(table)
        return {way.tenant for way in rule.ways if way.tenant} if rule else set()

    def _is_to_the_tenant(self, join: Join) -> bool:
        """Such a join relates nothing, and would put every table two joins from every other."""
        return set(join.columns) <= self._tenant_columns(join.table)

    def _joins(self, table: Table) -> list[Line]:
        """Only the declared ones. A guess is shown to a tenant once that tenant's rows have had their say."""
        own = [join for join in self._own[table.name] if not join.is_guess]
        lines = [Line(join_clause(join, self._probes)) for join in own[:MAX_OWN_JOINS]]
        incoming = [_reference(join) for join in self._incoming[table.name] if not join.is_guess]
        if incoming:
            more = ", …" if incoming[MAX_INCOMING_JOINS:] else ""
            lines.append(Line(one_line(f"Referenced by: {', '.join(incoming[:MAX_INCOMING_JOINS])}{more}")))
        return lines

    def _column(self, table: Table, column: Column, labels: Mapping[str, str]) -> Line:
        type = column.type
        for long, short in _SHORTER_TYPES.items():
            type = type.replace(long, short)
        is_key = column.name in table.primary_key
        key = "part of the primary key" if len(table.primary_key) > 1 else "primary key"
        facts = [f"- {one_line(column.name)} {type}", key * is_key, unit_of(column.name, type)]
        codes: Sequence[str | int] = column.choices or _codes(labels, is_text=bool(_TEXT.search(type)))
        comment = self._comment(table, column.comment)
        notes = "; ".join(filter(None, [listed(codes, labels), comment]))
        words = [
            plain_words(column.name),
            comment,
            *column.choices[:CODES_SHOWN],
            *[*labels.values()][:CODES_SHOWN],
        ]
        return Line(
            ", ".join(filter(None, facts)) + (f": {notes}" if notes else ""), " ".join(filter(None, words))
        )

    def _comment(self, table: Table, text: str) -> str:
        return shorten(one_line(self._unseen.cut_from(table, text)), COMMENT_CHARS) if text else ""

    def _plan(self, table: Table, labels: dict[str, dict[str, str]]) -> Plan:
        own, incoming = self._own[table.name], self._incoming[table.name]
        # A tenant's own key is no code, and the numbers in other keys mean nothing.
        tenants = self._tenant_columns(table.name)
        keys = {*table.primary_key, *(column for join in own for column in join.columns)}
        fields = [
            Field((column.name,), column.type)
            for column in table.columns
            if not column.choices
            and column.name not in tenants
            and (column.name not in keys or _TEXT.search(column.type))
        ]
        fields = [field for field in fields if may_hold_codes(table.name, field)]
        return Plan(
            is_open=table.is_open,
            open_columns=[column.name for column in table.columns if column.type in JSON_TYPES],
            fields=sorted(fields, key=lambda field: not is_named_as_code(table.name, field))[:MAX_FIELDS],
            labels=labels,
            guesses=[
                *[join for join in own if join.is_guess][:MAX_OWN_JOINS],
                *[join for join in incoming if join.is_guess][:MAX_INCOMING_JOINS],
            ],
        )


def _reference(join: Join) -> str:
    if len(join.columns) > 1:
        return f"{join.table} ({', '.join(join.columns)})"
    return f"{join.table}.{join.columns[0]}" + (f" where {' = '.join(join.when)}" if join.when else "")


def _labelled(name: str, labels: Mapping[str, str]) -> Line:
    """A field that the catalog doesn't declare."""
    words = " ".join([plain_words(name), *[*labels.values()][:CODES_SHOWN]])
    return Line(f"- {one_line(name)}: {listed(_codes(labels, is_text=False), labels)}", words)


def _codes(labels: Mapping[str, str], *, is_text: bool) -> list[str | int]:
    """A policy keeps every code as text."""
    literal = {"true": True, "false": False}
    return [
        code
        if is_text
        else int(code)
        if re.fullmatch(r"0|-?[1-9]\d{0,17}", code)
        else literal.get(code, code)
        for code in labels
    ]
