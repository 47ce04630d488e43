"""Checks a definition against its source's schema, and works out what its names mean there."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings

from datasources.metrics.definitions import Definition, Plan, PlannedDimension, Reads
from datasources.stores.actions import KeyChecker
from datasources.stores.admission import some_keys
from datasources.stores.aggregates import Aggregation, Filter, Grouping, Lineage, aggregator_of
from datasources.stores.errors import StoreError, Unavailable
from datasources.stores.kinds import policy_of, store_of, survey_class, url_of
from datasources.stores.models import Source
from datasources.stores.objects import nearest, quoted
from datasources.stores.policy import PolicyError
from datasources.stores.protocol import Limits, Sample, Table, Viewer
from datasources.stores.shapes import MAX_FIELDS
from workspace.common.errors import Problem
from workspace.runtime.stop import Stop

#: A trial reads no row, so where there is no tenant yet, any key of the right type will do.
_STAND_INS = (0, "0", str(UUID(int=0)), "0" * 24)


class Planner:
    """For one source. Its methods raise a PolicyError for a mistake, and Unavailable if the source can't be read."""

    def __init__(self, source: Source) -> None:
        self._source, self._store, self._policy = source, store_of(source), policy_of(source)
        self._aggregator = aggregator_of(source.kind)
        self._found: set[tuple[str, str]] = set()

    def plan(self, definition: Definition) -> Plan:
        """Each part is added and tried in turn, so that a mistake is reported at its own key."""
        table, whole = definition.table, definition.aggregation
        if table and table not in self.tables:
            known = nearest(table, self.tables, "tables")
            raise PolicyError(f"`{self._source}` shows no table {quoted(table)}. {known}", "table")
        whole = replace(whole, is_trial=True, start=date(2000, 1, 1), end=date(2000, 1, 2))
        with _at("table" if table else "query"):
            self._tried(replace(whole, function="count", expression="*", where=None))
        with _at(definition.function):
            reads = _reads(self._tried(replace(whole, where=None)))
        if definition.where:
            with _at("where"):
                reads = _reads(self._tried(whole))
        if definition.time:
            with _at("time"):
                whole = replace(whole, time=self._aggregator.path(self.tables, table, definition.time))
                reads = _reads(self._tried(replace(whole, grain="month")))
        dimensions = {}
        for name, dimension in definition.by.items():
            with _at("by", name):
                path = self._aggregator.path(self.tables, table, dimension.path)
                lineage = self._tried(replace(whole, by=[Grouping(path)]))
                dimensions[name] = PlannedDimension(
                    path=path, reads=_reads(lineage), origin=lineage.copies.get(0)
                )
                if codes := tuple(dimension.labels):
                    self._tried(replace(whole, filters=[Filter(path, codes, are_typed=True)]))
        return Plan(time=whole.time, by=dimensions, reads=reads)

    def fields_of(self, table: Table) -> dict[str, str]:
        """Each with its type. Where the catalog declares none, they are those of a sample of one tenant's rows."""
        if table.columns:
            return {column.name: column.type for column in table.columns}
        guarded = self._store.guard(Sample(table.name), self._viewer)
        return dict(self._store.execute(guarded, Limits(rows=MAX_FIELDS), Stop()).rows)

    def _tried(self, aggregation: Aggregation) -> Lineage:
        guarded = self._store.guard(self._aggregator.query(aggregation), self._viewer)
        lineage = self._aggregator.lineage(guarded, aggregation)
        if not self._aggregator.knows_its_fields:
            self._look_for_fields(lineage.reads)
        self._store.execute(guarded, Limits(rows=1, seconds=settings.DESCANT_QUERY_SECONDS), Stop())
        return lineage

    def _look_for_fields(self, reads: Mapping[str, frozenset[str]]) -> None:
        """A field that is misspelt or hidden would give a zero."""
        if not (wanted := {(table, path) for table, paths in reads.items() for path in paths} - self._found):
            return
        survey = survey_class(self._source.kind)(
            url_of(self._source), self._policy, some_keys(self._source.name)
        )
        with closing(survey):
            for table, path in sorted(wanted):
                rule = self._policy.rule(table)
                if not (rule and rule.shows(path)) or survey.has_field(table, path) is False:
                    shown = [
                        name for name in self._source.columns.get(table, ()) if rule and rule.shows(name)
                    ]
                    others = nearest(path, shown, "fields") if shown else ""
                    raise PolicyError(f"no row of `{table}` shows a field {quoted(path)}. {others}".strip())
        self._found |= wanted

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for table in self._store.tables()}

    @cached_property
    def _viewer(self) -> Viewer:
        checker = KeyChecker(self._source)

        def fits(key: Any) -> bool:
            try:
                checker.check(key)
            except Problem:
                return False
            return True

        keys = () if self._policy.owner else (*some_keys(self._source.name), *_STAND_INS)
        return Viewer(next(filter(fits, keys), None))


def _reads(lineage: Lineage) -> Reads:
    return Reads(tables={table: tuple(sorted(paths)) for table, paths in sorted(lineage.reads.items())})


@contextmanager
def _at(*keys: str) -> Iterator[None]:
    try:
        yield
    except Unavailable:
        raise
    except (StoreError, PolicyError) as error:
        raise PolicyError(str(error), *keys) from None
