"""Milvus: runs what the guard vetted, under the tenant's filter."""

import asyncio
from dataclasses import dataclass, replace
from typing import Any

from datasources.stores.errors import QueryFailed
from datasources.stores.milvus import diagnosis, guard, tenancy
from datasources.stores.milvus.catalog import Catalog
from datasources.stores.milvus.connection import Connection, wait_for
from datasources.stores.milvus.failures import ReplyTooLarge
from datasources.stores.milvus.results import tabulate
from datasources.stores.milvus.schema import is_name
from datasources.stores.policy import Policy, PolicyError
from datasources.stores.protocol import (
    JSON_TYPES,
    Column,
    Finding,
    ForeignKey,
    Limits,
    Rows,
    Sample,
    Scope,
    Table,
)
from datasources.stores.shapes import SAMPLE_SIZE, shape_of
from workspace.knowledge import embedding
from workspace.stop import Stop


@dataclass(frozen=True)
class Guarded(guard.Request):
    key: Any
    is_sample: bool = False


class MilvusStore:
    query_help = (
        f"A query is an object: {guard.EXAMPLE}. Only `collection` is required. With `text`, the rows closest in "
        "meaning come first, with a `distance`; without it, you get the rows that match `filter`, in no set order. "
        f'"fields": ["{guard.COUNT}"] counts them. There is no sorting, grouping or joining: fetch the fields and '
        'compare them yourself. A filter has ==, !=, <, <=, >, >=, in ["a", "b"], like "pre%", is null, and, or, '
        'not, json_field["key"] and array_contains(field, value).'
    )

    def __init__(self, url: str, policy: Policy) -> None:
        self._policy, self._connection = policy, Connection(url)
        self._catalog = Catalog(self._connection, policy)
        if policy.functions:
            raise PolicyError("a Milvus source has no use for this key", "functions")
        for name, rule in policy.tables.items():
            links = (rule.via.column, rule.via.key) if rule.via else ()
            if not all(map(is_name, filter(None, (rule.tenant, rule.tenant_list, *rule.hidden, *links)))):
                raise PolicyError("name whole fields, in letters, digits and underscores", "tables", name)

    def check_key(self, key: Any) -> None:
        tenancy.check_key(key)

    def tables(self) -> list[Table]:
        existing = self._catalog.existing()
        return [self._table(name) for name in self._catalog.visible() if name in existing]

    def guard(self, query: Any, scope: Scope) -> Guarded:
        if isinstance(query, Sample):
            fields = [each.name for each in self._table(query.table).columns if each.type in JSON_TYPES]
            sampling = {"collection": query.table, "fields": fields, "limit": SAMPLE_SIZE}
            return replace(self.guard(sampling, scope), is_sample=True)
        return Guarded(**vars(guard.vet(query, self._catalog.schema)), key=scope.key)

    def execute(self, guarded: Guarded, limits: Limits, stop: Stop) -> Rows:
        if guarded.is_sample:
            sample = self.execute(replace(guarded, is_sample=False), limits, stop)
            return shape_of(dict(zip(sample.columns, row, strict=True)) for row in sample.rows)
        search = self._search_options(guarded, stop)
        call = self._connection.caller(limits.seconds, stop)

        def read_values(collection: str, filter: str, field: str) -> list[Any]:
            rows = call("query", collection, filter=filter, output_fields=[field], limit=tenancy.WINDOW)
            return [row.get(field) for row in rows]

        name = guarded.schema.name
        owned = tenancy.tenant_filter(name, guarded.key, self._policy, self._catalog.schema, read_values)
        options = {
            "filter": " and ".join(filter(None, (owned, guarded.filter))),
            "output_fields": [*guarded.fields],
        }
        if guarded.fields == (guard.COUNT,):
            return Rows([guard.COUNT], [[call("query", name, **options)[0][guard.COUNT]]])

        # One row beyond the cap tells whether any were left behind.
        cap = min(limits.rows, tenancy.WINDOW - 1)
        wanted = limit = min(guarded.limit or cap + 1, cap + 1)
        while True:
            try:
                reply = call("search" if search else "query", name, limit=limit, **options, **search)
                break
            except ReplyTooLarge:
                if not (limit := limit // 2 if limit < 8 else limit // 8):
                    raise
        found = list(reply[0] if search else reply)
        return tabulate(guarded, found[:cap], limits, truncated=len(found) > cap or limit < wanted)

    def diagnose(self) -> list[Finding]:
        return diagnosis.diagnose(
            Catalog(self._connection, self._policy), self._policy, self._connection.user
        )

    def close(self) -> None:
        self._connection.close()

    def _search_options(self, guarded: Guarded, stop: Stop) -> dict[str, Any]:
        if (vector := guarded.target) is None:
            return {}
        model = self._policy.embedding_model or embedding.DEFAULT_MODEL
        if isinstance(vector, str):
            try:  # On a thread, since a first use downloads the model and must not outlast a cancel.
                [vector] = wait_for(asyncio.to_thread(embedding.embed, model, [vector]), stop)
            except embedding.EmbeddingError as error:
                raise QueryFailed(
                    f"Search by text is unavailable; a `filter` alone still works. {error}"
                ) from None
        field = guard.vector_field(guarded.schema, len(vector), f"The embedding from {model}")
        return {"data": [vector], "anns_field": field}

    def _table(self, name: str) -> Table:
        schema, rule = self._catalog.schema(name), self._policy.rule(name)
        keys = []
        via = rule.via if rule else None
        if via and via.column not in schema.hidden and via.key not in self._policy.tables[via.table].hidden:
            keys.append(ForeignKey((via.column,), via.table, (via.key,)))
        return Table(
            name,
            tuple(Column(field.name, field.full_type, field.description) for field in schema.visible),
            tuple(field.name for field in schema.visible if field.is_primary),
            tuple(keys),
            schema.description,
        )
