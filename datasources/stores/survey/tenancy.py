"""How a schema marks tenants: their table, each table's own tenant column, and the links that share a row."""

from collections import Counter
from dataclasses import dataclass, field

from datasources.stores.policy import Policy, Via
from datasources.stores.survey import names
from datasources.stores.survey.paths import Paths, can_be_key, identifier, is_list, type_of
from datasources.stores.survey.protocol import Surveyed
from datasources.stores.survey.reader import Reader


@dataclass
class Tenancy:
    reader: Reader
    paths: Paths
    #: What a tenant column is called, without its ending: `account` for `account_id` and `accountId`.
    stem: str
    #: The table of tenants, and its column that holds their keys.
    table: str | None = None
    key: str | None = None
    #: Whether the operator has named the column, so that it needn't look like a key.
    is_given: bool = False
    _links: dict[str, list[Via]] = field(default_factory=dict)

    def own_column(self, name: str) -> str | None:
        """The column that says whose row this is."""
        if name == self.table:
            return self.key
        table = self.reader.tables[name]
        for column in sorted(
            (each.name for each in table.columns), key=lambda each: not names.has_key_ending(each)
        ):
            if self._is_named_for_tenants(table, column) and not is_list(table, column):
                declared = [key for key in table.foreign_keys if key.columns == (column,)]
                if all((key.table, key.keys) == (self.table, (self.key,)) for key in declared if self.table):
                    return column
        return None

    def own_list(self, name: str) -> str | None:
        table = self.reader.tables[name]
        named = (
            each.name for each in table.columns if self._is_named_for_tenants(table, each.name, nested=True)
        )
        return next((column for column in named if is_list(table, column)), None)

    def references(self, name: str) -> list[str]:
        """Every column that names a tenant, the row's owner or another."""
        if not self.table:
            return []
        return [
            path.via.column for path in self.paths.of(name) if path.via.table == self.table and not path.when
        ]

    def is_people(self, name: str) -> bool:
        table = self.reader.tables[name]
        parents = (via.table for via in self.paths.suggested_for(table))
        is_link = names.noun_of(name) != "user" and any(
            names.is_people(each) and each != name for each in parents
        )
        return names.is_people(name) and (not is_link or bool(self._extended(name))) and name != self.table

    def _extended(self, name: str) -> Via | None:
        """The path to the person whom a row says more about, as a profile does."""
        table = self.reader.tables[name]
        if not names.is_people(name) or self.own_column(name):
            return None
        to_people = (via for via in self.paths.suggested_for(table) if names.is_people(via.table))
        return next((via for via in to_people if via.table != name and (via.column,) in table.unique), None)

    def links_to(self, name: str) -> list[Via]:
        """From a row to the tables that make it a member of tenants, as `memberships` does for a user."""
        if name not in self._links:
            self._links[name] = [
                Via(column=via.key, table=other.name, key=via.column)
                for other in self.reader.tables.values()
                if name not in (other.name, self.table) and not other.view and not other.unreadable
                for via in self.paths.suggested_for(other)
                if via.table == name and self._is_link(other, via)
            ]
            if not self._links[name] and (person := self._extended(name)):
                self._links[name] = [
                    link.model_copy(update={"column": person.column})
                    for link in self.links_to(person.table)
                    if link.column == person.key
                ]
        return self._links[name]

    def tenant_column_of_link(self, name: str) -> str | None:
        """Prisma's link tables call theirs `A` or `B`."""
        references = self.references(name) if not self.own_column(name) else []
        return self.own_column(name) or (references[0] if len(references) == 1 else None)

    def _is_link(self, table: Surveyed, via: Via) -> bool:
        if table.name == self.table:
            return is_list(table, via.column)
        if not (tenant := self.tenant_column_of_link(table.name)) or tenant == via.column:
            return False
        is_pair = any(set(unique) == {tenant, via.column} for unique in table.unique)
        if not self.is_people(via.table):
            return is_pair and not self.own_column(via.table)
        # Not `invited_by_id`.
        is_the_member = not names.stem_of(via.column).endswith(" by") and "invit" not in via.column.lower()
        return is_the_member and (is_pair or names.is_membership(table.name))

    def _is_named_for_tenants(self, table: Surveyed, column: str, *, nested: bool = False) -> bool:
        stem, type = names.stem_of(column), type_of(table, column)
        stems = {self.stem, names.noun_of(self.table or "")}
        is_named = stem in stems or (nested and names.stem_of(column.rpartition(".")[2]) in stems)
        if not is_named or not can_be_key(type):
            return False
        # A bare `company` is as likely a name that someone typed.
        is_key = (
            self.is_given or names.has_key_ending(column) or stem in ("tenant", "org") or not _is_text(type)
        )
        return is_key or any(key.columns == (column,) for key in table.foreign_keys) or self._is_usual(column)

    def _is_usual(self, column: str) -> bool:
        having = sum(bool(type_of(table, column)) for table in self.reader.tables.values())
        return having > len(self.reader.tables) / 3


def tenancy_of(policy: Policy, reader: Reader, paths: Paths) -> Tenancy | None:
    """By the columns that a policy's rules name."""
    used = [
        (reader.tables[name], way.column)
        for name, rule in policy.tables.items()
        for way in rule.ways
        if name in reader.tables and not way.via
    ]
    stems = Counter(
        names.noun_of(table.name).rpartition(" ")[2]
        if column == identifier(table) and not names.has_key_ending(column)
        else names.stem_of(column)
        for table, column in used
    )
    if not stems:
        return None
    stem = min(stems, key=lambda each: (-stems[each], names.rank_as_tenant(each)))
    tenancy = tenancy_named(stem, reader, paths, is_given=True)
    # The policy may know its tenants by another key than the one that other tables refer to.
    for table, column in used:
        if table.name == tenancy.table and column != tenancy.key:
            tenancy.key = column
    return tenancy


def tenancy_named(stem: str, reader: Reader, paths: Paths, *, is_given: bool = False) -> Tenancy:
    targets = Counter(
        (via.table, via.key)
        for table in reader.tables.values()
        for via in paths.suggested_for(table)
        if names.stem_of(via.column) == stem
    )
    if not targets:  # `org_id` may point at `organizations`.
        spellings = (stem, "organization", "organisation") if stem == "org" else (stem,)
        found = (table for spelling in spellings for table in paths.named(spelling, ""))
        targets.update((table.name, identifier(table) or "") for table in found)
    table, key = targets.most_common(1)[0][0] if targets else (None, None)
    return Tenancy(reader, paths, stem, table, key, is_given)


def _is_text(type: str) -> bool:
    return any(word in type for word in ("char", "text", "string"))
