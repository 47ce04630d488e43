"""Finds what an application calls its tenants."""

from collections import Counter
from collections.abc import Collection

from datasources.stores.survey import names
from datasources.stores.survey.paths import Paths
from datasources.stores.survey.protocol import Surveyed
from datasources.stores.survey.reader import Reader
from datasources.stores.survey.tenancy import Tenancy, tenancy_named

#: A key with no tenant's name may still be one's, if this share of the tables has it.
WIDESPREAD = 0.25


def find_tenancy(reader: Reader, paths: Paths, tenant_column: str | None) -> Tenancy | None:
    """Of the columns that could name tenants, the one that the most tables lead to."""
    if tenant_column:
        return tenancy_named(names.stem_of(tenant_column), reader, paths, is_given=True)
    reader.progress("Looking for the tenants")
    candidates = [tenancy_named(stem, reader, paths) for stem in sorted(_possible_stems(reader, paths))]
    tables_of_tenants = {each.table for each in candidates if each.table}
    scored = [
        (_reach(each, tables_of_tenants), -names.rank_as_tenant(each.stem), each) for each in candidates
    ]
    reach, _, best = max(scored, key=lambda each: each[:2], default=(0, 0, None))
    return best if reach else None


def _possible_stems(reader: Reader, paths: Paths) -> set[str]:
    """The usual words, and whatever else people are members of or most tables point at, such as `restaurant`."""
    found, uses = set(), Counter[str]()
    for table in reader.tables.values():
        found |= {names.stem_of(column.name) for column in table.columns}.intersection(names.TENANT_WORDS)
        parents = {names.stem_of(via.column): via.table for via in paths.suggested_for(table)}
        things = {
            stem
            for stem, parent in parents.items()
            if not names.is_people(parent) and not names.is_lookup(parent)
        }
        uses.update(things)
        if names.is_membership(table.name) and any(map(names.is_people, parents.values())):
            found |= things
    return found | {stem for stem, count in uses.items() if count >= max(2, WIDESPREAD * len(reader.tables))}


def _reach(tenancy: Tenancy, tables_of_tenants: Collection[str]) -> int:
    """A person's tenant says nothing of their rows, and an optional parent of tenants only groups some."""
    tables = tenancy.reader.tables

    def counts(table: Surveyed, column: str) -> bool:
        if table.name not in tables_of_tenants or table.name == tenancy.table or column in table.required:
            return True
        rows = [] if table.unreadable else tenancy.reader.rows(table.name, [column])
        return rows.count((None,)) <= len(rows) / 100

    own = {name: tenancy.own_column(name) or tenancy.own_list(name) for name in tables}
    reached = {name for name, column in own.items() if column and counts(tables[name], column)}
    while more := {
        table.name
        for table in tables.values()
        if table.name not in reached
        for via in tenancy.paths.suggested_for(table)
        if via.table in reached and not names.is_people(via.table) and counts(table, via.column)
    }:
        reached |= more
    return len(reached)
