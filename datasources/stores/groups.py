"""What a group's rules may say, and which of a source's tables they leave the group. Pure."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from datasources.stores.policy import MAX_PARENTS, GroupRule, Name, Policy, PolicyError, Strict

#: In place of a table's name: every table that the group doesn't name.
OTHERS = "*"


def _as_rule(value: Any) -> Any:
    return {} if value is True else None if value is False else value


def _as_tables(value: Any) -> Any:
    return {OTHERS: value} if isinstance(value, bool) else value


#: By table. `true` is read as a rule that narrows nothing, and `false` as None.
Tables = Annotated[
    dict[Name, Annotated[GroupRule | None, BeforeValidator(_as_rule)]], BeforeValidator(_as_tables)
]


class Definition(Strict):
    """A group, as descant.yaml has it."""

    sources: dict[Name, Tables] = {}
    #: Integrations, or single tools of them. None for the built-in integrations.
    tools: Annotated[tuple[Name, ...], Field(max_length=500)] | None = None
    #: None for all.
    skills: Annotated[tuple[Name, ...], Field(max_length=500)] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        for source, tables in self.sources.items():
            if tables.get(OTHERS) not in (None, GroupRule()):
                raise PolicyError(f"`{OTHERS}` takes only true or false", "sources", source, OTHERS)
        return self


class Ties(Strict):
    """How one table hangs together with the others, as the source's last proof found."""

    #: Each column that points at another table, by a foreign key or by its name, with that table.
    points_at: tuple[tuple[str, str], ...] = ()
    #: The tables that a view reads, and those that a table shares rows with. Each with its columns.
    reads: dict[str, tuple[str, ...]] = {}
    #: Why it can't be told which rows it is made of, if it can't.
    doubt: str = ""


@dataclass
class Resolution:
    """A group's rules for one source, held against that source's policy."""

    #: All that exist for the group.
    tables: dict[str, GroupRule]
    #: What `*` doesn't stand for, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    #: Why tables that the group names can't be given to it. `apply` refuses these.
    mistakes: list[PolicyError] = field(default_factory=list)


def resolve(policy: Policy, written: Tables, ties: Mapping[str, Ties]) -> Resolution:
    """A table whose rule can't be followed doesn't exist for the group, and so neither do its children."""
    named = {name: rule for name, rule in written.items() if name != OTHERS}
    known = list(ties) if policy.owner else list(policy.tables)
    others = {name: GroupRule() for name in known if name in ties} if written.get(OTHERS) else {}
    found = Resolution({name: rule for name, rule in (others | named).items() if rule is not None})
    for name in named:
        if name not in known:
            found.mistakes.append(PolicyError(_no_such_table(name, known), name))
            found.tables.pop(name, None)
    # Dropping one table can spoil another, so this goes on until a round drops nothing.
    size = None
    while size != len(found.tables):
        size, judge = len(found.tables), _Judge(policy, dict(found.tables), ties, known)
        mistakes = {name: each for name in found.tables if (each := judge.mistake_in(name))}
        doubts = {} if mistakes else {name: judge.doubt_about(name) for name in found.tables.keys() - named}
        for name, mistake in mistakes.items():
            del found.tables[name]
            if name in named:
                found.mistakes.append(mistake)
            else:
                found.left_out[name] = str(mistake)
        for name in sorted(filter(doubts.__getitem__, doubts)):
            del found.tables[name]
            found.left_out[name] = doubts[name]
    return found


def _no_such_table(name: str, known: list[str]) -> str:
    close = difflib.get_close_matches(name, known, n=1)
    return f"`{name}` is not among this source's tables" + (f". Did you mean `{close[0]}`?" if close else "")


class _Judge:
    def __init__(
        self, policy: Policy, tables: dict[str, GroupRule], ties: Mapping[str, Ties], known: list[str]
    ) -> None:
        self._policy, self._tables, self._ties, self._known = policy, tables, ties, known
        self._sizes: dict[str, int] = {}
        self._narrowers: dict[str, frozenset[str]] = {}

    def mistake_in(self, name: str) -> PolicyError | None:
        rule, own = self._tables[name], self._policy.tables.get(name)
        if via := rule.via:
            if via.table not in self._known:
                return PolicyError(_no_such_table(via.table, self._known), name, "via", "table")
            if not via.match and via.table not in self._tables:
                advice = "List it, or give this `via` a `match`"
                return PolicyError(f"the group doesn't have `{via.table}`. {advice}", name, "via", "table")
        if own and own.via and own.via.table not in self._tables and not rule.narrows_rows:
            advice = "List that table, or narrow this one with `match`, `where` or `via`"
            return PolicyError(
                f"its rows belong to `{own.via.table}`, which the group doesn't have. {advice}", name
            )
        try:
            self._size([name])
        except PolicyError as mistake:
            return mistake
        return None

    def doubt_about(self, name: str) -> str:
        """Why `*` must not stand for a table: it would tell of rows or columns that the group can't see."""
        ties, own = self._ties[name], self._policy.tables.get(name)
        for table, columns in ties.reads.items():
            if self._is_narrowed(table):
                return f"it is made from `{table}`, of which the group doesn't see every row"
            if hidden := [each for each in columns if self._tables.get(table, GroupRule()).withholds(each)]:
                return f"it reads `{table}.{hidden[0]}`, which is hidden from the group"
        if ties.doubt and (self._known != list(self._tables) or any(map(_narrows, self._tables.values()))):
            return f"{ties.doubt}, so it may hold what the group doesn't see"
        followed = {(via.column, via.table) for via in own.vias} if own else set()
        # The tenant's key is the same in every row that the group could see.
        tenant_columns = {way.tenant for way in own.ways} if own else set()
        for column, table in ties.points_at:
            is_followed = (column, table) in followed or column in tenant_columns
            if table == name or is_followed or not self._is_narrowed(table):
                continue
            if table not in self._tables or not self._narrowed_by(table) <= self._narrowed_by(name):
                return f"its `{column}` points at `{table}`, of which the group doesn't see every row"
        return ""

    def _is_narrowed(self, name: str) -> bool:
        return name in self._known and (name not in self._tables or bool(self._narrowed_by(name)))

    def _narrowed_by(self, name: str) -> frozenset[str]:
        """The tables whose group rules take rows from this one: itself, its parents, and theirs."""
        if name not in self._narrowers:
            rule, own = self._tables.get(name), self._policy.tables.get(name)
            found = {name} if rule and rule.narrows_rows else set()
            for via in own.vias if own else ():
                found |= self._narrowed_by(via.table) if via.table in self._tables else {via.table}
            self._narrowers[name] = frozenset(found)
        return self._narrowers[name]

    def _size(self, path: list[str]) -> int:
        """How many other tables a query of the last one must look at. Raises PolicyError for a circle."""
        if (name := path[-1]) not in self._sizes:
            size = 0
            for parent in self._read_as_the_member(name):
                if parent in path:
                    circle = " → ".join([*path, parent])
                    raise PolicyError(
                        f"the path runs in a circle: {circle}. Give its `via` a `match`", path[0], "via"
                    )
                size += 1 + (self._size([*path, parent]) if len(path) <= MAX_PARENTS else MAX_PARENTS)
            if size > MAX_PARENTS:
                raise PolicyError(f"its paths pass through more than {MAX_PARENTS} tables", path[0])
            self._sizes[name] = size
        return self._sizes[name]

    def _read_as_the_member(self, name: str) -> Iterator[str]:
        if own := self._policy.tables.get(name):
            yield from (via.table for via in own.vias if not own.any or via.table in self._tables)
        if (rule := self._tables.get(name)) and rule.via and not rule.via.match:
            yield rule.via.table


def _narrows(rule: GroupRule) -> bool:
    return rule != GroupRule()
