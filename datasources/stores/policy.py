"""What a source's tenants may see. Anything that a policy doesn't list is refused."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, StringConstraints, model_validator

Name = Annotated[str, StringConstraints(min_length=1, max_length=255)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Via(Strict):
    """A row belongs to whoever owns the row of `table` whose `key` equals this row's `column`."""

    column: Name
    table: Name
    key: Name


class TableRule(Strict):
    tenant: Name | None = None
    tenant_list: Name | None = None
    via: Via | None = None
    shared: bool = False
    hidden: tuple[Name, ...] = ()

    @property
    def ways_to_own(self) -> int:
        return sum(map(bool, (self.tenant, self.tenant_list, self.via, self.shared)))


class PolicyError(ValueError):
    """A mistake in a policy, with the keys that lead to it."""

    def __init__(self, message: str, *path: str) -> None:
        super().__init__(message)
        self.path = path


class Policy(Strict):
    #: By name; in PostgreSQL, `schema.name` outside `public`.
    tables: dict[Name, TableRule] = {}
    #: The one tenant that sees the whole database. `tables` then only hides columns.
    owner: Name | None = None
    #: SQL functions, beyond the built-in allow-list, that the operator vouches for.
    functions: tuple[Name, ...] = ()
    #: The model that made a vector store's embeddings.
    embedding_model: Name | None = None

    def rule(self, table: str) -> TableRule | None:
        """The rule for a table that exists, or None when it is off limits."""
        listed = self.tables.get(table)
        if self.owner:
            return TableRule(shared=True, hidden=listed.hidden if listed else ())
        return listed

    def shows_all_of(self, old: "Policy") -> bool:
        """Whether every tenant still sees all that it saw under the old policy."""

        def still_shown(table: str) -> bool:
            if not (before := old.rule(table)):
                return True
            now = self.rule(table)
            same_rows = now and now.model_copy(update={"hidden": before.hidden}) == before
            return bool(now and same_rows and set(now.hidden) <= set(before.hidden))

        return self.owner == old.owner and all(map(still_shown, {*old.tables, *self.tables}))

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if not self.owner and not self.tables:
            raise PolicyError("list its tables under `tables`, or give it to one tenant with `owner`")
        for name, rule in self.tables.items():
            if self.owner and rule.ways_to_own:
                raise PolicyError("a source with an `owner` takes only `hidden` here", "tables", name)
            if not self.owner and rule.ways_to_own != 1:
                message = "give exactly one of `tenant`, `tenant_list`, `via` and `shared: true`"
                raise PolicyError(message, "tables", name)
        for name in self.tables:
            self._check_path_to_tenant(name)
        return self

    def _check_path_to_tenant(self, name: str) -> None:
        seen = [name]
        while via := self.tables[seen[-1]].via:
            where = ("tables", seen[-1], "via", "table")
            if via.table not in self.tables:
                raise PolicyError(f"`{via.table}` is not among this source's tables", *where)
            if via.table in seen:
                raise PolicyError(f"the path runs in a circle: {' → '.join([*seen, via.table])}", *where)
            if self.tables[via.table].shared:
                raise PolicyError(f"`{via.table}` is shared, so it can't tell whose row this is", *where)
            seen.append(via.table)
