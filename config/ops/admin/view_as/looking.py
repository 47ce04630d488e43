"""Reads columns and counts rows as a member, and gives up in time."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field

from django.db import connection

from datasources.stores.errors import StoreError
from datasources.stores.executor import run_query
from datasources.stores.probes import probes_of
from datasources.stores.protocol import Rows, Sample, Table
from datasources.stores.scopes import Scope
from workspace.runtime.stop import Stop, Stopped

PAGE_SECONDS = 6
#: One large table must leave time for the others.
TABLE_SECONDS = 2
SOURCES_AT_ONCE = 4


@dataclass
class Seen:
    """Of one table. Without a count, either `trouble` says why, or there was no time."""

    columns: list[str] = field(default_factory=list)
    withheld: tuple[str, ...] = ()
    count: int | None = None
    trouble: StoreError | None = None


class Look:
    """At some of one source's tables."""

    def __init__(self, scope: Scope, tables: Sequence[str], actor: str) -> None:
        self._scope, self._actor = scope, actor
        self.seen = {name: Seen() for name in tables}
        #: Why the source as a whole can't be read.
        self.trouble: StoreError | None = None

    def take(self, stop: Stop) -> None:
        try:
            catalog = {table.name: table for table in self._scope.store.tables()}
            for name in self.seen.keys() & catalog.keys():
                self.seen[name].columns = [column.name for column in catalog[name].columns]
                self.seen[name].withheld = catalog[name].withheld
            for name in self.seen:
                if stop.reason:
                    break
                with suppress(Stopped), stop.within(TABLE_SECONDS) as part:
                    self._count(catalog.get(name, Table(name)), part)
        except StoreError as error:
            self.trouble = error
        finally:
            connection.close()  # This thread's, which nothing else would give back.

    def _count(self, table: Table, stop: Stop) -> None:
        def run(query: object) -> Rows:
            return run_query(self._scope, query, stop=stop, actor=self._actor)

        seen = self.seen[table.name]
        try:
            seen.count = probes_of(self._scope.source.kind).count(run, table.name)
            if not table.columns:
                seen.columns = [path for path, _ in run(Sample(table.name)).rows]
        except StoreError as error:
            seen.trouble = error


def take_all(looks: Sequence[Look]) -> None:
    """Side by side, so that a source which is down costs the others nothing. What isn't done in time stays empty."""
    stop, pool = Stop(PAGE_SECONDS), ThreadPoolExecutor(SOURCES_AT_ONCE, "descant-view-as")
    done, _ = wait([pool.submit(look.take, stop) for look in looks if look.seen], PAGE_SECONDS)
    stop.set("the page has been sent")
    # A thread that is still connecting can't be interrupted, so it isn't waited for.
    pool.shutdown(wait=False, cancel_futures=True)
    for future in done:
        future.result()
