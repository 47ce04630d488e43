"""For each store: a toy source, and copies of it that hold only what one member of a group sees."""

import hashlib
import json
import random
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import psycopg
from pymongo.database import Database

from datasources.stores.errors import Refused, StoreError
from datasources.stores.groups import Ties
from datasources.stores.kinds import store_class, survey_class
from datasources.stores.milvus.source import MilvusStore
from datasources.stores.milvus.survey import MilvusSurvey
from datasources.stores.mongo.source import MongoStore
from datasources.stores.mongo.survey import MongoSurvey
from datasources.stores.policy import Policy
from datasources.stores.postgres.source import PostgresStore
from datasources.stores.postgres.survey import PostgresSurvey
from datasources.stores.protocol import Limits, Rows, Store, Viewer
from datasources.stores.survey.proof import prove
from datasources.stores.survey.protocol import Survey
from datasources.stores.survey.reader import Reader
from tests.support import toy_milvus, toy_mongo, toy_mysql, toy_postgres
from tests.support.mysql_servers import database_of, run
from tests.support.random_queries import milvus, mongo, mysql, postgres, sql
from tests.support.toy_groups import Comparison, Member, Row, ToyTable, without
from tests.support.toy_sql import WithAttributes
from workspace.runtime.stop import Stop

Trials = Iterator[tuple[str, str | None]]
#: How many queries may also name what the member doesn't have.
STRAYING = 0.05
#: Tables in other schemas, which `*` gives an owner's group, and which no generated group narrows.
_NAMESAKES = re.compile(r"(archive|sales)\.leads")


class _AsMember:
    """Lends a member's attributes to the toys' own comparisons, and keeps the error that they saw."""

    def __init__(self, store: Store, member: Member) -> None:
        self._store, self._member = WithAttributes(store, member.attributes), member
        self._error: StoreError | None = None
        self._has_rows = False

    def guard(self, query: Any, viewer: Viewer) -> Any:
        self._error = None
        return self._noting(self._store.guard, query, viewer)

    def execute(self, guarded: Any, limits: Limits, stop: Stop) -> Rows:
        found: Rows = self._noting(self._store.execute, guarded, limits, stop)
        self._has_rows = found.rows not in ([], [[0]])
        return found

    def verdict(self, query: Any, difference: str | None, refusal: str = "") -> tuple[str, str | None]:
        """`refusal` is a pattern for the refusal that is due, in place of the copy's answer."""
        if names := self._member.unseen_names_in(_NAMESAKES.sub("", str(self._error or "")), query):
            difference = f"the message names {names}: {self._error}"
        elif refusal:
            is_refused = isinstance(self._error, Refused) and re.search(refusal, str(self._error))
            difference = None if is_refused else f"not refused with `{refusal}`: {self._error!r}"
        outcome = "errors" if self._error else "with rows" if self._has_rows else "without rows"
        return outcome, difference and f"{query}\n  {difference}"

    def was_refused(self, pattern: str) -> bool:
        return isinstance(self._error, Refused) and bool(re.search(pattern, str(self._error)))

    def _noting(self, call: Any, *arguments: Any) -> Any:
        try:
            return call(*arguments)
        except StoreError as error:
            self._error = error
            raise


def ties_of(survey: Survey, policy: Policy) -> dict[str, Ties]:
    with closing(survey):
        return prove(policy, Reader(survey, lambda step: None)).ties


def _rule_of(policy: Policy, name: str) -> dict[str, Any]:
    return policy.tables[name].model_dump(exclude_defaults=True) if name in policy.tables else {}


def _links(text: str, name: str) -> dict[str, tuple[str, str]]:
    """From lines such as `units.property_id properties.id`."""
    pairs = ([side.rsplit(".", 1) for side in line.split()] for line in text.strip().splitlines())
    return {column: (other, key) for (table, column), (other, key) in pairs if table == name}


_SQL_LINKS = """
properties.tenant_id tenants.id
properties.country_code countries.code
leads.tenant_id tenants.id
leads.property_id properties.id
units.property_id properties.id
leases.unit_id units.id
events.lead_id leads.id
visits.lead_id leads.id
steps.kind_id kinds.id
people.last_tenant_id tenants.id
campaigns.tenant_ids tenants.id
meters.property_id properties.id
"""
_SQL_READS = {
    "open_leads": {"leads": ["id", "tenant_id", "property_id", "name", "status"]},
    "unit_floors": {"units": ["id", "floor", "property_id"], "properties": ["id", "tenant_id"]},
    "assets": {"vehicles": ["id", "tenant_id", "name"]},
    "vehicles": {"assets": ["id", "tenant_id", "name"]},
}
_POSTGRES_TABLES = [*sql.TABLES, "seats", "assets", "unit_floors"]
_INNER_KEYS = {"leads": ["meta.score", "meta.utm.campaign"]}
_HIDDEN = {"leads": "national_id", "properties": "door_code"}
_COMPARABLE = ("integer", "bigint", "text", "text[]", "lead_status", "int", "varchar", "enum")
_POSTGRES_COLUMNS = """
    SELECT attname::text, format_type(atttypid, NULL) FROM pg_attribute
    WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""


_Tables = dict[str, dict[str, list[str]]]


def _tables_among(
    sources: list[sql.Source], tables: _Tables, member: Member | None
) -> Iterator[tuple[sql.Source, str, Member]]:
    if member:
        for source in sources:
            yield from ((source, name, member) for name in member.rules if tables.get(name) is source.columns)


class _SqlBench(ABC):
    needed: tuple[str, ...] = ()
    toy: dict[str, ToyTable]
    policy: Policy
    _tables = sql.TABLES

    @abstractmethod
    def _generator(self, seed: int, tables: _Tables, member: Member | None) -> sql.SqlGenerator: ...

    def _toy_table(
        self, name: str, names: list[str], rows: list[Row], columns: dict[str, str], hidden: dict[str, Any]
    ) -> ToyTable:
        """`columns` gives each one's type. `hidden` gives the value of the table's hidden column by row."""
        comparable = [column for column, type in columns.items() if type in _COMPARABLE]
        if name in _HIDDEN:
            rows = [row | {_HIDDEN[name]: hidden[row["identity"]]} for row in rows]
            comparable.append(_HIDDEN[name])
        return ToyTable(
            _rule_of(self.policy, name),
            rows,
            list(columns),
            comparable,
            _INNER_KEYS.get(name, []),
            self._points_at(name, columns, names),
            {other: read for other, read in _SQL_READS.get(name, {}).items() if other in names},
        )

    def _points_at(self, name: str, columns: dict[str, str], names: list[str]) -> dict[str, tuple[str, str]]:
        by_name = {"tenant_id": ("tenants", "id")} if "tenant_id" in columns and name != "open_leads" else {}
        links = by_name | _links(_SQL_LINKS, name)
        return {
            column: target for column, target in links.items() if target[0] in names and column in columns
        }

    def written(self, where: Comparison) -> str:
        column, symbol, value = where
        if isinstance(value, str):
            return f"{column} = '{value.replace(chr(39), chr(39) * 2)}'"
        # Arithmetic may fail, so the guard writes it in another way.
        return f"{column} * 2 {symbol} {value * 2}" if value % 2 else f"{column} {symbol} {value}"

    def _queries(self, member: Member, seed: int) -> Iterator[str]:
        yield from (f"SELECT * FROM {name}" for name in member.rules)
        tables = {}
        for name in (name for name in self._tables if name in member.rules):
            shown, kinds = member.columns(name), self._tables[name].items()
            kept = {
                kind: own for kind, columns in kinds if (own := [each for each in columns if each in shown])
            }
            tables |= {name: kept} if kept else {}
        everything = {name: kinds for name, kinds in self._tables.items() if name in self.toy}
        within = self._generator(seed, tables or everything, member)
        straying = self._generator(seed, everything, None)
        chance = random.Random(seed)
        while True:
            yield (within if tables and chance.random() > STRAYING else straying).query()


@dataclass
class _TrappedPostgres(postgres.Generator):
    """Its traps fail on rows that are the tenant's and not the member's too. Without a member, it has none."""

    member: Member | None = None

    def _traps(self, sources: list[sql.Source]) -> list[str]:
        traps = []
        for source, name, member in _tables_among(sources, self.tables, self.member):
            for column in source.columns.get("int", ()):
                outside = member.outside(name, column)[:1]
                traps += [f"(2 / ({source.alias}.{column} - {number}))" for number in outside]
            for column in source.columns.get("mark", ()):
                if all(row[column].isdigit() for row in member.rows(name)):
                    traps.append(f"{source.alias}.{column}::int")
        return traps


class PostgresBench(_SqlBench):
    def __init__(self, url: str, oracle: toy_postgres.Oracle, tenant: int | None) -> None:
        """`oracle` is on a new copy for that tenant, which this takes apart. Without a tenant, there is an `owner`."""
        self.key, self._oracle, copy = tenant, oracle, oracle.connection
        policy, names = toy_postgres.toy_policy(), _POSTGRES_TABLES
        if tenant:
            policy = policy.model_copy(update={"tables": {name: policy.tables[name] for name in names}})
        else:
            # Row security holds on `ledger`, and `unit_floors` fails on some rows of any tenant but the first.
            names = [
                *(name for name in names if name not in ("ledger", "unit_floors")),
                "vehicles",
                "tenants",
            ]
            rules = {"leads": {"hidden": ["national_id"], "where": "id <> 3"}}
            policy = Policy.model_validate({"owner": "acme", "timestamps": "local", "tables": rules})
            copy.execute("DELETE FROM leads WHERE id = 3; ALTER TABLE leads DROP national_id")
        if tenant == 2:
            names = [name for name in names if name != "unit_floors"]
        self.policy = policy
        self.store: Store = PostgresStore(url, policy)
        self.ties = ties_of(PostgresSurvey(url, policy, [1, 2]), policy)
        copy.execute("CREATE SCHEMA whole")
        with psycopg.connect(url, autocommit=True) as shared:
            self.toy = {name: self._table(name, names, shared) for name in names}
        keys = "SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'p'"
        self._keys = dict(copy.execute(keys).fetchall())
        copy.execute(f"DROP VIEW open_leads, unit_floors, ledger, lead_totals; {self._dropping()} CASCADE")

    def _table(self, name: str, names: list[str], shared: psycopg.Connection[Any]) -> ToyTable:
        copy = self._oracle.connection
        identity = {"countries": "code", "seats": "tenant_id || '/' || person_id"}.get(name, "id::text")
        columns = dict(copy.execute(_POSTGRES_COLUMNS, [name]).fetchall())
        copy.execute(f"CREATE TABLE whole.{name} AS SELECT {identity} AS identity, * FROM {name}")
        rows = [row for [row] in copy.execute(f"SELECT to_jsonb(t) FROM whole.{name} t")]
        hidden = shared.execute(f"SELECT id::text, {_HIDDEN[name]} FROM {name}") if name in _HIDDEN else ()
        return self._toy_table(name, names, rows, columns, dict(hidden))

    def _generator(self, seed: int, tables: _Tables, member: Member | None) -> sql.SqlGenerator:
        return _TrappedPostgres(seed, 1, tables, member=member)

    def _dropping(self) -> str:
        return f"DROP TABLE IF EXISTS {', '.join({*self.toy, *_POSTGRES_TABLES, 'tenants'})}"

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        self._oracle.connection.execute("; ".join(self._copying(member)))
        asking: Any = _AsMember(store, member)
        for query in self._queries(member, seed):
            difference = toy_postgres.difference(asking, self._oracle, query, self.key)
            # The guard words this refusal itself, and may meet another missing name first.
            is_unknown = difference and re.search("expected .* does not exist", difference)
            yield asking.verdict(query, difference, "no table|does not exist" if is_unknown else "")

    def _copying(self, member: Member) -> Iterator[str]:
        yield self._dropping()
        for name in member.rules:
            selected = {column: column for column in member.columns(name)}
            for column, *keys in (path.split(".") for path in member.hidden_keys(name)):
                selected[column] += f" #- '{{{','.join(keys)}}}'"
            columns = ", ".join(f"{value} AS {column}" for column, value in selected.items())
            kept = ",".join(row["identity"] for row in member.rows(name))
            yield f"CREATE UNLOGGED TABLE {name} AS SELECT {columns} FROM whole.{name} WHERE identity = ANY('{{{kept}}}')"
            if "(id)" in self._keys.get(name, "") and "id" in selected:
                yield f"ALTER TABLE {name} ADD PRIMARY KEY (id)"


@dataclass
class _TrappedMysql(mysql.Generator):
    """As `_TrappedPostgres`, but on text alone: the optimizer puts equal numbers in each other's place."""

    member: Member | None = None

    def _traps(self, sources: list[sql.Source]) -> list[str]:
        return [
            self._trap(f"md5({source.alias}.{column}) = '{hashlib.md5(text.encode()).hexdigest()}'")
            for source, name, member in _tables_among(sources, self.tables, self.member)
            for column in (*source.columns.get("text", ()), *source.columns.get("mark", ()))
            for text in member.outside(name, column)[:1]
        ]


class MysqlBench(_SqlBench):
    needed: tuple[str, ...] = ("id", "code", "person_id")  # A table can't be without columns.
    _tables = {name: kinds for name, kinds in mysql.TABLES.items() if name != "channels"}

    def __init__(self, url: str, copy: str, oracle: toy_mysql.Oracle, tenant: int) -> None:
        """`oracle` is on an empty database, and `copy` holds that tenant alone."""
        self.key, self._copy, self._oracle = tenant, copy, oracle
        policy, names = toy_mysql.toy_policy(), [*self._tables, "seats"]
        self.policy = policy.model_copy(update={"tables": {name: policy.tables[name] for name in names}})
        self.store: Store = store_class("mysql")(url, self.policy)
        self.ties = ties_of(survey_class("mysql")(url, self.policy, [1, 2]), self.policy)
        self.toy = {name: self._table(name, names, url) for name in names}

    def _table(self, name: str, names: list[str], url: str) -> ToyTable:
        described = run(self._copy, f"SHOW COLUMNS FROM {name}")
        columns = {column: re.split(r"\W", type)[0] for column, type, *_ in described}
        cells = run(self._copy, f"SELECT {_mysql_identity(name)}, t.* FROM {name} t")
        rows = [dict(zip(["identity", *columns], row, strict=True)) for row in cells]
        hidden = run(url, f"SELECT concat(id), {_HIDDEN[name]} FROM {name}") if name in _HIDDEN else ()
        return self._toy_table(name, names, rows, columns, dict(hidden))

    def _generator(self, seed: int, tables: _Tables, member: Member | None) -> sql.SqlGenerator:
        database, mariadb = self._oracle.shared, self._oracle.is_mariadb
        # MySQL overlooks an unknown name in a CTE that nothing reads, and the guard doesn't.
        return _TrappedMysql(
            seed, 1, tables, database=database, mariadb=mariadb, has_ctes=bool(member), member=member
        )

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        with self._oracle.connection.cursor() as cursor:
            for statement in self._copying(member):
                cursor.execute(statement)
        asking: Any = _AsMember(store, member)
        for query in self._queries(member, seed):
            yield asking.verdict(query, toy_mysql.difference(asking, self._oracle, query, self.key))

    def _copying(self, member: Member) -> Iterator[str]:
        yield f"DROP TABLE IF EXISTS {', '.join(self.toy)}"
        for name in member.rules:
            selected = {column: column for column in member.columns(name)}
            for column, _, key in (path.partition(".") for path in member.hidden_keys(name)):
                selected[column] = f"json_remove({selected[column]}, '$.{key}')"
            columns = ", ".join(f"{value} AS {column}" for column, value in selected.items())
            kept = ",".join(row["identity"] for row in member.rows(name))
            yield (
                f"CREATE TABLE {name} AS SELECT {columns} FROM {database_of(self._copy)}.{name} "
                f"WHERE find_in_set({_mysql_identity(name)}, '{kept}')"
            )


def _mysql_identity(name: str) -> str:
    return {"countries": "code", "seats": "concat(tenant_id, '/', person_id)"}.get(name, "concat(id)")


_MONGO_LINKS = """
conversations.contact_id contacts._id
messages.conversation_id conversations._id
ratings.message_id messages._id
"""
_MONGO_COMPARABLE = {
    "conversations": ["_id", "contact_id", "channel", "response_s", "tags", "country"],
    "slow_conversations": ["_id", "channel", "response_s"],
    "contacts": ["_id", "stage", "national_id", "profile.age"],
    "messages": ["conversation_id", "role", "tokens", "faq"],
    "ratings": ["message_id", "stars"],
    "sites": ["_id", "name", "parent"],
    "campaigns": ["_id", "spend"],
    "invoices": ["_id", "lines.price"],
    "countries": ["_id", "name"],
    "tasks": ["_id", "hours"],
    "remarks": ["about", "kind", "flags"],
    "labels": ["_id", "rank"],
    "label_uses": ["_id", "label"],
    "seats": ["person", "left"],
    "people": ["_id", "name", "prefs.size"],
    "teams": ["_id", "members.person"],
    "badges": ["_id", "person"],
    "visits": ["_id", "ref"],
    "visit_notes": ["_id", "visit"],
}
_MONGO_INNER_KEYS = {
    "contacts": ["profile.age"],
    "invoices": ["lines.price"],
    "people": ["prefs.size"],
    "teams": ["members.person"],
}
#: These read stored values through an index, before a field could be removed.
_NOT_BESIDE_HIDDEN_FIELDS = r"(\$text|\$geoNear|\$graphLookup) is not available|That `foreignField`"


class _TrappedPipelines(mongo.Generator):
    def __init__(self, seed: int, member: Member, tenant: int) -> None:
        super().__init__(seed, tenant)
        self._member = member

    def _expression(self, shape: mongo.Shape) -> Any:
        names = [name for name, each in mongo.SHAPES.items() if each is shape]
        column = self._pick(shape.numbers)
        if len(names) == 1 and self._chance(0.25) and (outside := self._member.outside(names[0], column)):
            return {"$divide": [2, {"$subtract": [f"${column}", outside[0]]}]}
        return super()._expression(shape)


class MongoBench:
    needed: tuple[str, ...] = ("_id",)

    def __init__(self, url: str, shared: Database[Any], copy: Database[Any], tenant: int | None) -> None:
        """`copy` is an empty database. Without a tenant, there is an `owner`."""
        self._tenant, self._copy = tenant, copy
        self.key = toy_mongo.KEYS[tenant]["$oid"] if tenant else None
        self.policy = toy_mongo.toy_policy() if tenant else Policy(owner="acme")
        self.store: Store = MongoStore(url, self.policy)
        self.ties = ties_of(MongoSurvey(url, self.policy), self.policy)
        toy_mongo.load_toy(copy, tenant, with_all_rules=True)
        self._shown = {name: list(copy[name].find()) for name in mongo.SHAPES}
        copy.drop_collection("slow_conversations")
        self.toy = {name: self._table(name, shared) for name in mongo.SHAPES}
        self._copied = {name: found for name, found in self._shown.items() if name != "slow_conversations"}

    def _table(self, name: str, shared: Database[Any]) -> ToyTable:
        ids, is_view = [each["_id"] for each in self._shown[name]], name == "slow_conversations"
        columns = self._columns(name)
        return ToyTable(
            _rule_of(self.policy, name),
            list(shared[name].find({"_id": {"$in": ids}})),
            columns,
            _MONGO_COMPARABLE[name],
            _MONGO_INNER_KEYS.get(name, []),
            _links(_MONGO_LINKS, name),
            {"conversations": self._columns("conversations")} if is_view else {},
        )

    def _columns(self, name: str) -> list[str]:
        return list(dict.fromkeys(column for each in self._shown[name] for column in each))

    def written(self, where: Comparison) -> Any:
        filter = {where.column: {{">": "$gt", "<=": "$lte", "=": "$eq"}[where.symbol]: where.value}}
        return json.dumps(filter) if where.symbol == ">" else filter

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        for name in member.rules:
            self._fill(name, member)
        asking: Any = _AsMember(store, member)
        key = toy_mongo.KEYS.get(self._tenant or 0)
        for query in self._queries(member, seed):
            difference = toy_mongo.difference(asking, self._copy, query, key)
            read = _collections_in(query)
            if not read <= member.rules.keys():
                yield asking.verdict(query, difference, f"no collection|{_NOT_BESIDE_HIDDEN_FIELDS}")
                continue
            hides = any(member.rules[name].keys() & {"hidden", "columns"} for name in read)
            yield asking.verdict(
                query, None if hides and asking.was_refused(_NOT_BESIDE_HIDDEN_FIELDS) else difference
            )

    def _fill(self, name: str, member: Member) -> None:
        ids = [row["_id"] for row in member.rows(name)]
        hidden = [*(set(self.toy[name].columns) - set(member.columns(name))), *member.hidden_keys(name)]
        documents = [without(each, hidden) for each in self._shown[name] if each["_id"] in ids]
        if documents != self._copied.get(name):
            self._copy[name].delete_many({})
            if documents:
                self._copy[name].insert_many(documents)
            self._copied[name] = documents

    def _queries(self, member: Member, seed: int) -> Iterator[dict[str, Any]]:
        yield from ({"collection": name, "pipeline": []} for name in member.rules)
        generator, chance = _TrappedPipelines(seed, member, self._tenant or 2), random.Random(seed)
        while True:
            query = generator.query()
            if _collections_in(query) <= member.rules.keys() or chance.random() < STRAYING:
                yield query


def _collections_in(query: dict[str, Any]) -> set[str]:
    return set(re.findall(r'"(?:collection|from|coll|\$unionWith)": "(\w+)"', json.dumps(query)))


_MILVUS_COMPARABLE = {
    "faqs": ["id", "category", "hits", "internal_note"],
    "units": ["id", "name", "vacant", "tags", "door_code", "stars"],
    "answers": ["id", "faq_id"],
    "campaigns": ["id", "remark_codes"],
    "labels": ["id", "name"],
    "remarks": ["kind", "about", "code"],
    "countries": ["id", "name"],
}
_copies = count()


@dataclass
class MilvusBench:
    url: str
    client: Any
    #: None for a source with an `owner`.
    tenant: str | None
    needed: tuple[str, ...] = ("id", "vec")
    _made: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.key = self.tenant
        self.policy = toy_milvus.toy_policy() if self.tenant else Policy(owner="acme")
        self.store: Store = MilvusStore(self.url, self.policy)
        self._shown = toy_milvus.kept_for(self.tenant) if self.tenant else toy_milvus.toy_rows()
        # Milvus Lite itself fails on some values of the rows that belong to neither tenant.
        names = [name for name in self._shown if self.tenant or name != "units"]
        self.toy = {name: self._table(name) for name in names}
        ties = ties_of(MilvusSurvey(self.url, self.policy), self.policy)
        self.ties = {name: ties[name] for name in names}

    def _table(self, name: str) -> ToyTable:
        ids = [row["id"] for row in self._shown[name]]
        return ToyTable(
            _rule_of(self.policy, name),
            [row for row in toy_milvus.toy_rows()[name] if row["id"] in ids],
            list(dict.fromkeys(column for row in self._shown[name] for column in row)),
            _MILVUS_COMPARABLE[name],
            ["details.floor", "details.view.side"] if name == "units" else [],
            _links("answers.faq_id faqs.id", name),
        )

    def written(self, where: Comparison) -> str:
        return f"{where.column} {'==' if where.symbol == '=' else where.symbol} {json.dumps(where.value)}"

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        asking: Any = _AsMember(store, member)
        copies = {name: self._copy(name, member) for name in member.rules}
        for query in self._queries(member, seed):
            if self._strays(query, member):
                with suppress(StoreError):
                    toy_milvus.ask(asking, query, self.key)
                yield asking.verdict(query, None, "no collection|no field|can't be filtered on")
            else:
                prefix = copies[query["collection"]]
                yield asking.verdict(
                    query, toy_milvus.difference(asking, self.client, query, self.key, prefix)
                )

    def _copy(self, name: str, member: Member) -> str:
        """Gives the prefix of the copy's name. Making a collection is slow, so equal copies are shared."""
        ids, columns = [row["id"] for row in member.rows(name)], member.columns(name)
        hidden = [*(set(self.toy[name].columns) - set(columns)), *member.hidden_keys(name)]
        fields = {each: options for each, options in toy_milvus.FIELDS[name].items() if each in columns}
        if (shape := repr((name, list(fields)))) not in self._made:
            self._made[shape] = f"copy{next(_copies)}"
            toy_milvus.create(self.client, f"{self._made[shape]}_{name}", fields, [], dynamic=name == "units")
        rows: list[Row] = [without(row, hidden) for row in self._shown[name] if row["id"] in ids]
        self.client.delete(f"{self._made[shape]}_{name}", filter="id >= 0")
        if rows:
            self.client.insert(f"{self._made[shape]}_{name}", rows)
        return self._made[shape]

    def _strays(self, query: dict[str, Any], member: Member) -> bool:
        if (name := query["collection"]) not in member.rules:
            return True
        hidden = {*self.toy[name].columns} - {*member.columns(name)}
        hidden |= {"absent"} if "columns" in member.rules[name] else set()
        hidden |= {path.rpartition(".")[2] for path in member.hidden_keys(name)}
        # The one value in the filters that is also a field's name.
        filter = query.get("filter", "").replace('"rent"', "")
        return bool(hidden & {*re.findall(r"\w+", filter), *query.get("fields", ())})

    def _queries(self, member: Member, seed: int) -> Iterator[dict[str, Any]]:
        yield from ({"collection": name} for name in member.rules)
        generator, chance = milvus.Generator(seed), random.Random(seed)
        while True:
            query = generator.query()
            if query["collection"] in self.toy and (
                not self._strays(query, member) or chance.random() < STRAYING
            ):
                yield query
