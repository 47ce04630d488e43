"""Milvus: runs what the guard vetted, under the tenant's filter."""

import asyncio
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.lists import Lookup
from datasources.stores.milvus import diagnosis, guard, rules, tenancy, tokens
from datasources.stores.milvus.catalog import Catalog
from datasources.stores.milvus.conditions import Condition, joined, written
from datasources.stores.milvus.connection import Connection, wait_for
from datasources.stores.milvus.failures import ReplyTooLarge
from datasources.stores.milvus.lists import filled
from datasources.stores.milvus.results import plain, tabulate
from datasources.stores.milvus.schema import Schema
from datasources.stores.policy import Policy
from datasources.stores.protocol import (
    JSON_TYPES,
    Column,
    Finding,
    ForeignKey,
    Limits,
    Rows,
    Sample,
    Store,
    Table,
    Viewer,
)
from datasources.stores.shapes import SAMPLE_SIZE, shape_of
from workspace.common.provenance import Provenance
from workspace.knowledge import embedding
from workspace.runtime.stop import Stop

_TEXT_SEARCH_IS_OFF = "Search by `text` is off here: use a `filter`, with `like` for words."


@dataclass(frozen=True)
class Guarded(guard.Request):
    viewer: Viewer
    is_sample: bool = False


class MilvusStore(Store):
    query_help = (
        f"A query is an object: {guard.EXAMPLE}. Only `collection` is required. With `text`, the rows closest in "
        "meaning come first, with a `distance`; without it, you get the rows that match `filter`, in no set order. "
        f'"fields": ["{guard.COUNT}"] counts them. There is no sorting, grouping or joining: fetch the fields and '
        'compare them yourself. A filter has ==, !=, <, <=, >, >=, in ["a", "b"], like "pre%", is null, and, or, '
        'not, json_field["key"] and array_contains(field, value). '
        f"`limit` is {guard.DEFAULT_NEIGHBOURS} for a search unless given; without `text` you get every matching "
        f"row up to the row cap, and never more than {tenancy.WINDOW - 1:,}. A result that was cut says so."
    )

    def __init__(self, url: str, policy: Policy) -> None:
        self._policy, self._connection = policy, Connection(url)
        self._catalog = Catalog(self._connection, policy)
        rules.check_policy(policy)

    @property
    def server(self) -> str:
        return self._connection.where

    @staticmethod
    def literal(value: str | datetime) -> str:
        return tokens.literal(value if isinstance(value, str) else value.isoformat())

    def with_lists(self, query: Any, values_of: Lookup) -> Any:
        return filled(query, values_of, self._catalog.schema)

    @staticmethod
    def trace(query: Any, columns: list[str]) -> Provenance:
        return Provenance()  # A query can only name stored fields, so every cell is data.

    def narrowed(self, policy: Policy) -> Store:
        store = copy(self)
        store._policy, store._catalog = policy, self._catalog.narrowed(policy)
        return store

    def check_key(self, key: Any) -> None:
        tenancy.check_key(key)

    def key_types(self) -> set[str]:
        existing, types = self._catalog.existing(), set()
        for name, rule in self._policy.tables.items():
            columns = [way.column for way in rule.ways if not way.via] if name in existing else []
            fields = filter(None, (self._catalog.whole_schema(name).find(column) for column in columns))
            types |= {field.element_type or field.type for field in fields}
        return types

    def key_fits(self, key: Any, type: str) -> bool:
        return tenancy.converted(key, type) is not None

    def key_as_text(self, key: Any) -> str:
        return str(key)

    def tables(self) -> list[Table]:
        existing = self._catalog.existing()
        return [self._table(name) for name in self._catalog.visible() if name in existing]

    def guard(self, query: Any, viewer: Viewer) -> Guarded:
        if isinstance(query, Sample):
            fields = [each.name for each in self._table(query.table).columns if each.type in JSON_TYPES]
            sampling = {"collection": query.table, "fields": fields, "limit": SAMPLE_SIZE}
            return replace(self.guard(sampling, viewer), is_sample=True)
        request = guard.vet(query, self._catalog.schema)
        if isinstance(request.target, str) and not self._policy.embedding_model:
            raise Refused(f"{_TEXT_SEARCH_IS_OFF} {diagnosis.how_to_turn_on(embedding.DEFAULT_MODEL)}")
        return Guarded(**vars(request), viewer=viewer)

    def execute(self, guarded: Guarded, limits: Limits, stop: Stop) -> Rows:
        if guarded.is_sample:
            sample = self.execute(replace(guarded, is_sample=False), limits, stop)
            return shape_of(dict(zip(sample.columns, row, strict=True)) for row in sample.rows)
        search = self._search_options(guarded, stop)
        call = self._connection.caller(limits.seconds, stop)

        def read_values(schema: Schema, filter: Condition, field: str, limit: int) -> list[Any]:
            rows = call(
                "query", schema.name, filter=written(filter, schema), output_fields=[field], limit=limit
            )
            return [plain(row.get(field)) for row in rows]

        name = guarded.schema.name
        filters = tenancy.TenantFilters(self._policy, guarded.viewer, self._catalog.whole_schema, read_values)
        owned = filters.of(name)
        options = {
            "filter": written(joined("and", [owned, guarded.filter]), guarded.schema),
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
        return diagnosis.diagnose(self._connection, self._policy)

    def close(self) -> None:
        self._connection.close()

    def _search_options(self, guarded: Guarded, stop: Stop) -> dict[str, Any]:
        if (vector := guarded.target) is None:
            return {}
        model = str(self._policy.embedding_model)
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
        keys = [
            ForeignKey((via.column,), via.table, (via.key,))
            for via in (rule.vias if rule else ())
            if schema.shows(via.column)
            and self._policy.rule(via.table)
            and via.table in self._catalog.existing()
            and self._catalog.schema(via.table).shows(via.key)
        ]
        is_off = guard.vector_fields(schema) and not self._policy.embedding_model
        return Table(
            name,
            tuple(Column(field.name, field.full_type, field.description) for field in schema.visible),
            tuple(field.name for field in schema.visible if field.is_primary),
            tuple(keys),
            f"{_TEXT_SEARCH_IS_OFF} {schema.description}".strip() if is_off else schema.description,
            tuple(field.name for field in schema.fields if not schema.shows(field.name)),
        )
