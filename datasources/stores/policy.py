"""What a source's tenants may see. Anything that a policy doesn't list is refused."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StringConstraints,
    model_validator,
)

from workspace.common.zones import zone_named
from workspace.tenants.rights import ATTRIBUTE_NAME

#: In `timestamps`: the column holds each tenant's own wall clock.
LOCAL = "local"
#: In `session`: stands for the tenant's key.
TENANT_KEY = "{tenant}"
TIMESTAMPS_ADVICE = (
    "add `timestamps: UTC` to the source if such columns hold UTC, or another zone's name, or "
    f"`timestamps: {LOCAL}` if they hold each tenant's wall clock."
)
UNSEEN_TABLE = "a table that the group's rules lead through"
MAX_WAYS = 50
MAX_WHERE_CHARS = 4000
#: The most tables that one rule may pass through, counting each branch. A query repeats them all.
MAX_PARENTS = 200


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, bool | int) else value


def _zone_or_local(text: str) -> str:
    return LOCAL if text.strip().lower() == LOCAL else zone_named(text)


def _condition(value: Any) -> Any:
    if not isinstance(value, str | dict) or not (value.strip() if isinstance(value, str) else value):
        raise ValueError("expected a condition in the store's language, such as `deleted_at IS NULL`")
    if len(str(value)) > MAX_WHERE_CHARS:
        raise ValueError(f"a condition has at most {MAX_WHERE_CHARS:,} characters")
    return value


Name = Annotated[str, StringConstraints(min_length=1, max_length=255)]
Text = Annotated[Name, BeforeValidator(_as_text)]
Zone = Annotated[str, AfterValidator(_zone_or_local)]
#: Text in SQL and Milvus, a filter object in MongoDB.
Where = Annotated[str | dict[str, Any], BeforeValidator(_condition)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Via(Strict):
    """A row belongs to whoever owns the row of `table` whose `key` equals this row's `column`."""

    column: Name
    table: Name
    key: Name


class Way(Strict):
    """One way in which a row belongs to a tenant."""

    tenant: Name | None = None
    tenant_list: Name | None = None
    via: Via | None = None
    where: Where | None = None

    @property
    def column(self) -> str:
        """The row's own column that this way starts from."""
        return self.via.column if self.via else self.tenant or self.tenant_list or ""


class TableRule(Way):
    any: Annotated[tuple[Way, ...], Field(max_length=MAX_WAYS)] = ()
    shared: bool = False
    unowned: Literal["shared"] | None = None
    #: Columns, or dotted paths to keys inside them.
    hidden: tuple[Name, ...] = ()
    columns: Annotated[tuple[Name, ...], Field(min_length=1)] | None = None
    #: By column, then by code as text.
    labels: dict[Name, Annotated[dict[Text, Text], Field(max_length=500)]] = {}
    timestamps: dict[Name, Zone] = {}

    @property
    def ways(self) -> tuple[Way, ...]:
        """Empty for a shared table. The rule's own `where` applies on top of each."""
        if self.any or not self.column:
            return self.any
        return (Way(tenant=self.tenant, tenant_list=self.tenant_list, via=self.via),)

    @property
    def vias(self) -> list[Via]:
        return [way.via for way in self.ways if way.via]

    def shows(self, path: str) -> bool:
        """Whether a column, or a dotted path inside one, is shown at least in part."""

        is_listed = self.columns is None or any(
            lies_within(path, [name]) or lies_within(name, [path]) for name in self.columns
        )
        return is_listed and not lies_within(path, self.hidden)

    def shows_columns_of(self, old: "TableRule") -> bool:
        """Whether every column that the old rule shows is still shown."""
        still_listed = self.columns is None or (
            old.columns is not None and set(old.columns) <= set(self.columns)
        )
        return still_listed and set(self.hidden) <= set(old.hidden)

    @property
    def conditions(self) -> dict[tuple[str, ...], Where]:
        """Each `where`, by the keys that lead to it."""
        found: dict[tuple[str, ...], Where | None] = {("where",): self.where}
        found |= {("any", str(position), "where"): way.where for position, way in enumerate(self.any)}
        return {keys: where for keys, where in found.items() if where}


#: By column: the member's attribute that it must equal, or be among.
Match = Annotated[
    dict[Name, Annotated[str, StringConstraints(pattern=f"^{ATTRIBUTE_NAME}$")]], Field(max_length=MAX_WAYS)
]


class GroupVia(Via):
    """With `match`, `table` is read as the tenant sees it, narrowed by that alone. Without, as the member does."""

    match: Match = {}


class GroupRule(Strict):
    """How a group narrows one table. A row must meet all of it, and the source's own rule."""

    match: Match = {}
    via: GroupVia | None = None
    where: Where | None = None
    hidden: tuple[Name, ...] = ()
    columns: Annotated[tuple[Name, ...], Field(min_length=1)] | None = None

    @property
    def narrows_rows(self) -> bool:
        return bool(self.match or self.via or self.where)

    def withholds(self, column: str) -> bool:
        """Whether it hides the column, or anything inside it."""
        is_listed = self.columns is None or lies_within(column, self.columns)
        return (
            not is_listed
            or lies_within(column, self.hidden)
            or any(lies_within(each, [column]) for each in self.hidden)
        )

    def applied_to(self, rule: TableRule) -> TableRule:
        """The source's rule, with only the columns that both show. For the rows, see `visibility`."""
        columns = rule.columns if self.columns is None else self.columns
        if rule.columns is not None and self.columns is not None:
            in_both = (
                each
                for each in (*rule.columns, *self.columns)
                if lies_within(each, rule.columns) and lies_within(each, self.columns)
            )
            columns = tuple(dict.fromkeys(in_both))
        hidden = tuple(dict.fromkeys([*rule.hidden, *self.hidden]))
        return rule.model_copy(update={"hidden": hidden, "columns": columns})


def lies_within(path: str, names: Sequence[str]) -> bool:
    return any(path == name or path.startswith(f"{name}.") for name in names)


class PolicyError(ValueError):
    """A mistake in a policy, with the keys that lead to it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


class Policy(Strict):
    #: By name; in PostgreSQL, `schema.name` outside `public`.
    tables: dict[Name, TableRule] = {}
    #: The one tenant that sees the whole database. `tables` then only narrows and explains.
    owner: Name | None = None
    #: What a timestamp without a zone holds, unless its table says otherwise.
    timestamps: Zone | None = None
    #: Settings for each transaction, which the database's own row security reads.
    session: Annotated[dict[Name, Text], Field(max_length=20)] = {}
    #: SQL functions, beyond the built-in allow-list, that the operator vouches for.
    functions: tuple[Name, ...] = ()
    #: The model that made a vector store's embeddings.
    embedding_model: Name | None = None

    _admitted: Mapping[str, Sequence[str]] | None = PrivateAttr(None)
    _group: Mapping[str, GroupRule] | None = PrivateAttr(None)

    @property
    def group(self) -> Mapping[str, GroupRule] | None:
        """If it has been narrowed to a group: all the tables that the group has, each with its rule."""
        return self._group

    @property
    def attributes(self) -> list[str]:
        """The names of those that its group's rules are filled in with."""
        matches = (each.match for rule in (self._group or {}).values() for each in (rule, rule.via) if each)
        return sorted({name for match in matches for name in match.values()})

    def narrowed_to(self, group: Mapping[str, GroupRule] | None) -> Self:
        """None gives the tenant's own policy back."""
        narrowed = self.model_copy()
        narrowed._group = group
        return narrowed

    def rule(self, table: str) -> TableRule | None:
        """The rule in force for a table that exists, or None when it is off limits."""
        rule = self.tenants_rule(table)
        if rule is None or self._group is None:
            return rule
        return self._group[table].applied_to(rule) if table in self._group else None

    def mention(self, table: str) -> str:
        """For a message. A group's rules may lead through a table that its members must not hear of."""
        return f"`{table}`" if self._group is None or table in self._group else UNSEEN_TABLE

    def tenants_rule(self, table: str) -> TableRule | None:
        """As `rule`, for a member without a group."""
        listed = self.tables.get(table)
        if self.owner:
            return (listed or TableRule()).model_copy(update={"shared": True})
        if listed is None:
            return None
        # A list of tenants names the others too.
        lists = [way.tenant_list for way in listed.ways if way.tenant_list]
        return listed.model_copy(update={"hidden": tuple(dict.fromkeys([*listed.hidden, *lists]))})

    def with_labels(self, table: str, labels: Mapping[str, Mapping[str, str]]) -> Self:
        """`labels` are by column, then by code. Other codes keep theirs. It never adds a table to what is shown."""
        if table not in self.tables and not self.owner:
            return self
        rule = self.tables.get(table) or TableRule()
        merged = rule.labels | {
            name: {**rule.labels.get(name, {}), **codes} for name, codes in labels.items()
        }
        return self.model_copy(
            update={"tables": self.tables | {table: rule.model_copy(update={"labels": merged})}}
        )

    def applied_to(self, columns: Mapping[str, Sequence[str]]) -> Self:
        """This policy, showing no column that a table has gained since it had these."""
        applied = self.model_copy()
        applied._admitted = columns
        return applied

    def admitted(self, table: str) -> Sequence[str] | None:
        """The only columns of a table that may be shown, before its rule narrows them. None for all."""
        return None if self.owner or self._admitted is None else self._admitted.get(table, ())

    @property
    def conditions(self) -> list[tuple[tuple[str, ...], Where]]:
        """Each `where` of each table, after the keys that lead to it."""
        return [
            (("tables", name, *keys), where)
            for name, rule in self.tables.items()
            for keys, where in rule.conditions.items()
        ]

    def session_for(self, key: Any) -> dict[str, str]:
        return {name: value.replace(TENANT_KEY, str(key)) for name, value in self.session.items()}

    def shows_all_of(self, old: "Policy") -> bool:
        """Whether every tenant still sees all that it saw under the old policy."""

        def rows(rule: TableRule) -> object:
            return rule.ways, rule.where, rule.unowned

        def still_shown(table: str) -> bool:
            before, now = old.rule(table), self.rule(table)
            if not before or not now:
                return not before
            return rows(now) == rows(before) and now.shows_columns_of(before)

        same_source = (self.owner, self.session) == (old.owner, old.session)
        return same_source and all(map(still_shown, {*old.tables, *self.tables}))

    def refuse_keys(self, store: str, *keys: str) -> None:
        """For a kind of store in which these keys, of a source or of a table, mean nothing."""
        message = f"has no meaning in a {store} source. Remove it"
        for key in keys:
            if getattr(self, key, None):
                raise PolicyError(f"`{key}` {message}", key)
            for name, rule in self.tables.items():
                if getattr(rule, key, None):
                    raise PolicyError(f"`{key}` {message}", "tables", name, key)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.owner and not self.tables:
            raise PolicyError("list its tables under `tables`, or give it to one tenant with `owner`")
        for name, rule in self.tables.items():
            self._check_rule(name, rule)
        counted: dict[str, int] = {}
        for name in self.tables:
            self._count_parents([name], counted)
        self._check_session()
        return self

    def _check_rule(self, name: str, rule: TableRule) -> None:
        owners = sum(map(bool, (rule.tenant, rule.tenant_list, rule.via, rule.any, rule.shared)))
        if self.owner and owners:
            message = "a source with an `owner` takes only `hidden`, `columns`, `where`, `labels` and `timestamps` here"
            raise PolicyError(message, "tables", name)
        if not self.owner and owners != 1:
            message = "give exactly one of `tenant`, `tenant_list`, `via`, `any` and `shared: true`"
            raise PolicyError(message, "tables", name)
        if rule.unowned and not rule.tenant:
            raise PolicyError("`unowned` goes only with `tenant`", "tables", name, "unowned")
        for position, way in enumerate(rule.any):
            if sum(map(bool, (way.tenant, way.tenant_list, way.via))) != 1:
                message = "give exactly one of `tenant`, `tenant_list` and `via`"
                raise PolicyError(message, "tables", name, "any", position)

    def _count_parents(self, path: list[str], counted: dict[str, int]) -> int:
        """Also checks that every path from the last table ends at a tenant."""
        name = path[-1]
        if name in counted:
            return counted[name]
        rule, count = self.tables[name], 0
        for position, way in enumerate(rule.ways):
            if not (via := way.via):
                continue
            branch: tuple[str | int, ...] = ("any", position) if rule.any else ()
            keys = ("tables", name, *branch, "via", "table")
            if via.table not in self.tables:
                raise PolicyError(f"`{via.table}` is not among this source's tables", *keys)
            if via.table in path:
                raise PolicyError(f"the path runs in a circle: {' → '.join([*path, via.table])}", *keys)
            if self.tables[via.table].shared:
                raise PolicyError(f"`{via.table}` is shared, so it can't tell whose row this is", *keys)
            if len(path) <= MAX_PARENTS:
                count += 1 + self._count_parents([*path, via.table], counted)
            if len(path) > MAX_PARENTS or count > MAX_PARENTS:
                raise PolicyError(f"its paths pass through more than {MAX_PARENTS} tables", *keys)
        counted[name] = count
        return count

    def _check_session(self) -> None:
        for name, value in self.session.items():
            # The server's own settings, such as `role` and `search_path`, have no dot.
            if not re.fullmatch(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)+", name):
                raise PolicyError("name a setting of your own, such as app.tenant_id", "session", name)
            if unknown := re.search(r"\{(?!tenant\})[\w.]+\}", value):
                raise PolicyError(
                    f"{unknown[0]} is not known. Only {TENANT_KEY} is filled in", "session", name
                )
            if self.owner and TENANT_KEY in value:
                raise PolicyError("an `owner` has no key. Write the value itself", "session", name)
