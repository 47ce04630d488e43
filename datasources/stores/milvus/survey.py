"""Reads a Milvus database across tenants, so that its policy can be drafted and proved."""

import json
import random
import time
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from datasources.stores.errors import QueryFailed, Refused
from datasources.stores.milvus import likeness
from datasources.stores.milvus.catalog import Catalog
from datasources.stores.milvus.conditions import written
from datasources.stores.milvus.connection import Call, Connection
from datasources.stores.milvus.failures import Forbidden, NotLoaded
from datasources.stores.milvus.guard import COUNT
from datasources.stores.milvus.rules import filter_of
from datasources.stores.milvus.scanning import Row, rows_with_keys, scalar_fields, scan
from datasources.stores.milvus.schema import DYNAMIC, INTEGERS, TEXTS, UNTYPED, Schema, is_name
from datasources.stores.milvus.tenancy import converted
from datasources.stores.milvus.tokens import literal, literals
from datasources.stores.policy import Policy, Where
from datasources.stores.protocol import Column
from datasources.stores.shapes import ANY_KEY, SAMPLE_SIZE, shape_of, values_at
from datasources.stores.survey.protocol import Key, Objection, Reading, Surveyed
from datasources.stores.values import to_json
from workspace.runtime.stop import Stop

SECONDS = 30
#: For a read of a whole collection, after which the rows so far have to do.
SCAN_SECONDS = 5


class MilvusSurvey:
    def __init__(self, url: str, policy: Policy, keys: Sequence[Any] = ()) -> None:
        self._policy, self._connection = policy, Connection(url)
        self._catalog = Catalog(self._connection, policy)

    def tables(self) -> list[Surveyed]:
        return [self._table(name) for name in self._catalog.existing()]

    def read(
        self,
        table: str,
        columns: Sequence[str],
        limit: int,
        where: Sequence[Where] = (),
        among: Collection[str] | None = None,
    ) -> Reading:
        schema, paths = self._catalog.whole_schema(table), [column.split(".") for column in columns]
        filters = [written(filter_of(each, schema), schema) for each in where]
        first = schema.find(columns[0])
        if among is not None and first and first.type in INTEGERS | TEXTS:
            choices = [value for key in among if (value := converted(key, first.type)) is not None]
            if not choices:
                return Reading([])
            filters.append(f"({first.name} in {literals(choices)})")
        found = _Scan(self._call(), schema, [path[0] for path in paths if schema.find(path[0])], filters)
        rows = [tuple(_key(values_at(row, path)) for path in paths) for row in found]
        if among is not None:
            wanted = set(among)
            rows = [row for row in rows if wanted & set(row[0] if isinstance(row[0], tuple) else row[:1])]
        if len(rows) > limit:
            return Reading(random.Random(0).sample(rows, limit), complete=False)
        return Reading(rows, found.is_complete)

    def documents(self, table: str, limit: int) -> list[dict[str, Any]]:
        schema, call = self._catalog.whole_schema(table), self._call()
        keys = sorted(row[schema.primary.name] for row in _Scan(call, schema, []))
        spread = keys[:: -max(1, -(-len(keys) // limit))]
        return [to_json(row) for row in rows_with_keys(call, schema, scalar_fields(schema), spread)]

    def columns_to_admit(self, table: str) -> list[str]:
        schema = self._catalog.whole_schema(table)
        rows = _Scan(self._call(), schema, [DYNAMIC]) if schema.is_dynamic else ()
        dynamic = sorted({name for row in rows for name in row})
        return list(dict.fromkeys([*(field.name for field in schema.fields), *dynamic]))

    def has_field(self, table: str, path: str) -> bool | None:
        schema, (top, *inside) = self._catalog.whole_schema(table), path.split(".")
        field = schema.find(top)
        if not field or (inside and field.type != UNTYPED):
            return False
        if field in schema.fields and not inside:
            return True
        seen = None
        for row in _Scan(self._call(), schema, [top]):
            if values_at(row, [top, *inside]) not in (None, []):
                return True
            seen = False
        return seen

    def objections(self) -> list[Objection]:
        found, existing = [], self._catalog.existing()
        for path, where in self._policy.conditions:
            if path[1] in existing:
                schema = self._catalog.whole_schema(path[1])
                try:
                    filter = written(filter_of(where, schema), schema)
                    self._call()("query", schema.name, filter=filter, output_fields=[COUNT])
                except (Refused, QueryFailed) as error:
                    found.append(Objection(path, f"Milvus can't run this condition: {error}"))
        for name, rule in self._policy.tables.items():
            if rule.unowned and name in existing and self.has_field(name, str(rule.tenant)) is False:
                text = f"no row of `{name}` has `{rule.tenant}`, so all of them would be shared"
                found.append(Objection(("tables", name, "unowned"), text))
        return found

    def equals(self, column: str, value: str | int | bool) -> Where:
        return f"{_reference(column)} == {literal(value)}"

    def is_unset(self, column: str, *, flag: bool) -> Where:
        field = _reference(column)
        return f"{field} is null or {field} == false" if flag else f"{field} is null"

    def guess_embedding_model(self) -> str | None:
        schemas = [self._catalog.whole_schema(name) for name in self._catalog.existing()]
        return likeness.guess_model(self._connection, schemas)

    def close(self) -> None:
        self._connection.close()

    def _call(self) -> Call:
        return self._connection.caller(SECONDS, Stop())

    def _table(self, name: str) -> Surveyed:
        try:
            schema = self._catalog.whole_schema(name)
            count = self._call()("query", name, filter="", output_fields=[COUNT])[0][COUNT]
            is_open = schema.is_dynamic or any(field.type == UNTYPED for field in schema.fields)
            sampled = shape_of(self.documents(name, SAMPLE_SIZE) if is_open else []).rows
        except (Forbidden, NotLoaded, QueryFailed) as error:
            return Surveyed(name, unreadable=str(error))
        columns = {
            field.name: Column(field.name, field.full_type, field.description) for field in schema.fields
        }
        for path, type in sampled:
            if is_name(path.partition(".")[0]) and ANY_KEY not in path:
                columns.setdefault(path, Column(path, type))
        return Surveyed(
            name,
            tuple(columns.values()),
            (schema.primary.name,),
            comment=schema.description,
            unique=((schema.primary.name,),),
            required=frozenset(field.name for field in schema.fields if not field.is_nullable),
            rows=count,
            is_schemaless=is_open,
            vectors=tuple(field.name for field in schema.fields if field.is_vector),
        )


class _Scan:
    """The rows that can be read in the time allowed."""

    def __init__(self, call: Call, schema: Schema, fields: list[str], filters: Sequence[str] = ()) -> None:
        self._rows = scan(call, schema, fields, filters)
        self.is_complete = False

    def __iter__(self) -> Iterator[Row]:
        deadline = time.monotonic() + SCAN_SECONDS
        while batch := list(islice(self._rows, 1000)):
            yield from batch
            if len(batch) == 1000 and time.monotonic() > deadline:
                return
        self.is_complete = True


def _key(value: Any) -> Key:
    if isinstance(value, list):
        return tuple(str(_key(item)) for item in value if item is not None)
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _reference(column: str) -> str:
    field, *inside = column.split(".")
    return field + "".join(f"[{literal(key)}]" for key in inside)
