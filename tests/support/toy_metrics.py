"""Seeded orders for tenants in awkward zones, the same in each store."""

import random
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

import psycopg
from bson import Decimal128
from psycopg.types.json import Jsonb

from tests.support import toy_milvus, toy_mongo

#: By tenant's key. Santiago and Beirut skip or undo midnight, Havana has it twice, and Lord Howe moves by half an hour.
ZONES = dict(
    enumerate(
        [
            *("Europe/Berlin", "America/Santiago", "America/Havana", "Asia/Beirut"),
            *("Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Kiritimati", "UTC"),
        ],
        1,
    )
)
FIRST_DAY, DAYS = date(2023, 12, 20), 390
#: What the column `abroad_at` holds, whoever the tenant is.
ABROAD = "Asia/Tokyo"
STATUSES = {0: "draft", 1: "open", 2: "paid", 3: "open"}
KINDS = {0: "private", 1: "business"}
#: A clerk sees the orders of these shops, and the customers of this tier.
SHOPS, TIER = [1, 2], 1
CHANNELS = ["web", "Web", "phone", "it's", "$amount", "", None]

_SCHEMA = """
    CREATE TABLE regions (id int PRIMARY KEY, org int, name text);
    CREATE TABLE customers (
        id int PRIMARY KEY, org int, region_id int REFERENCES regions, name text, kind int, tier int, gone bool,
        joined_at timestamptz
    );
    CREATE TABLE orders (
        id int PRIMARY KEY, org int, customer_id int REFERENCES customers, shop int, status int, channel text,
        rush bool, amount numeric(10, 2), quantity int, weight float8, cost int, details jsonb,
        placed_at timestamptz, placed_on date, utc_at timestamp, local_at timestamp, abroad_at timestamp,
        closed_at timestamptz, closed_on date
    );
"""
_ONLY_IN_POSTGRES = ("placed_on", "utc_at", "local_at", "abroad_at", "closed_on")
_IN_MILVUS = {
    **dict.fromkeys(("org", "shop", "status", "cost"), toy_milvus.WHOLE),
    **dict.fromkeys(("customer_id", "quantity"), toy_milvus.WHOLE | {"nullable": True}),
    "channel": toy_milvus.TEXT | {"nullable": True},
    "rush": {"datatype": toy_milvus.DataType.BOOL},
}


@cache
def edges(zone):
    """The days around each change of the clocks, and some on which a quarter or a month starts."""
    days = [FIRST_DAY + timedelta(n) for n in range(DAYS)]
    offsets = [datetime.combine(day, time(12), ZoneInfo(zone)).utcoffset() for day in days]
    changes = [day for day, (old, new) in zip(days[1:], pairwise(offsets), strict=True) if old != new]
    around = [day + timedelta(n) for day in changes for n in (-1, 0, 0, 1)]
    return [*around, date(2024, 1, 1), date(2024, 3, 1), date(2024, 7, 1), date(2025, 1, 1)]


def _moment(chance, zone):
    if chance.random() < 0.3:
        return datetime.combine(FIRST_DAY, time(), UTC) + timedelta(seconds=chance.randrange(DAYS * 86_400))
    midnight = datetime.combine(chance.choice(edges(zone)), time(), ZoneInfo(zone)).astimezone(UTC)
    return midnight + timedelta(minutes=chance.choice([-90, -60, -30, -1 / 60, 0, 0, 30, 60, 90, 720]))


def wall_clock(moment, zone):
    return moment and moment.astimezone(ZoneInfo(zone)).replace(tzinfo=None)


@cache
def tables():
    """Some parents are missing, deleted or another tenant's."""
    chance, regions, customers, orders = random.Random(0), [], [], []

    def maybe(value):
        return None if chance.random() < 0.12 else value

    def parent(org, count):
        return maybe((org if chance.random() < 0.9 else org % len(ZONES) + 1) * 100 + chance.randrange(count))

    for org, zone in ZONES.items():
        names = ["North", "South", "South", f"Only {org}"]
        regions += [{"id": org * 100 + n, "org": org, "name": name} for n, name in enumerate(names)]
        customers += [
            {"id": org * 100 + n, "org": org, "region_id": parent(org, len(names)), "name": f"C{org}-{n}"}
            | {"kind": maybe(chance.randrange(3)), "tier": n % 2, "gone": n % 7 == 6}
            | {"joined_at": maybe(_moment(chance, zone))}
            for n in range(16)
        ]
        for n in range(120):
            placed = maybe(_moment(chance, zone))
            closed = placed and maybe(max(placed, _moment(chance, zone)))
            orders.append(
                {
                    "id": org * 1000 + n,
                    "org": org,
                    "customer_id": parent(org, 16),
                    "shop": chance.randint(1, 3),
                    "status": chance.randrange(5),
                    "channel": chance.choice(CHANNELS),
                    "rush": chance.random() < 0.3,
                    "amount": maybe(Decimal(chance.randint(-2000, 50_000)).scaleb(-2)),
                    "quantity": maybe(chance.randrange(6)),
                    "weight": maybe(chance.randrange(12) / 4),
                    "cost": chance.randrange(50),
                    "details": maybe(chance.choice([{}, {"lead": "ad"}, {"lead": "friend"}, {"lead": None}])),
                    "placed_at": placed,
                    "placed_on": placed and wall_clock(placed, zone).date(),
                    "utc_at": wall_clock(placed, "UTC"),
                    "local_at": wall_clock(placed, zone),
                    "abroad_at": wall_clock(placed, ABROAD),
                    "closed_at": closed,
                    "closed_on": closed and wall_clock(closed, zone).date(),
                }
            )
    return {"regions": regions, "customers": customers, "orders": orders}


def load_postgres(url):
    with psycopg.connect(url) as database:
        database.execute(_SCHEMA)
        for name, rows in tables().items():
            with database.cursor().copy(f"COPY {name} ({', '.join(rows[0])}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row([Jsonb(each) if isinstance(each, dict) else each for each in row.values()])
        database.execute("ANALYZE")


def load_mongo(url):
    """Every other document leaves out the fields that have no value."""
    with toy_mongo.connect(url) as client:
        for name, rows in tables().items():
            client.get_database()[name].insert_many(
                {
                    "_id" if field == "id" else field: Decimal128(each) if isinstance(each, Decimal) else each
                    for field, each in row.items()
                    if field not in _ONLY_IN_POSTGRES and (each is not None or row["id"] % 2)
                }
                for row in rows
            )


def load_milvus(url):
    with closing(toy_milvus.connect(url)) as client:
        rows = [{name: row[name] for name in _IN_MILVUS} for row in tables()["orders"]]
        toy_milvus.create(client, "orders", _IN_MILVUS, rows)


def _rules(kind):
    orders = {"tenant": "org", "labels": {"status": STATUSES}}
    customers = {"tenant": "org", "labels": {"kind": KINDS}}
    if kind == "milvus":
        return {"orders": orders}
    if kind in ("postgres", "mysql"):
        orders["timestamps"] = {"utc_at": "UTC", "local_at": "local", "abroad_at": ABROAD}
        return {
            "orders": orders,
            "customers": customers | {"where": "NOT gone"},
            "regions": {"tenant": "org"},
        }
    return {
        "orders": {"any": _own_or_through("customer_id", "customers"), "labels": orders["labels"]},
        "customers": {"any": _own_or_through("region_id", "regions"), "labels": customers["labels"]}
        | {"where": {"gone": False}},
        "regions": {"tenant": "org"},
    }


def _own_or_through(column, table):
    """In MongoDB a path follows `via` rules. Every document has its `org`, so these add no rows."""
    return [
        {"tenant": "org"},
        {"via": {"column": column, "table": table, "key": "_id"}, "where": {"org": None}},
    ]


def declared(urls, metrics, tenants=ZONES):
    """Each source is named after its kind. Tenant `t1` has `boss@t1.example`, and `clerk@t1.example` in a group."""
    narrowed = {
        "orders": {"match": {"shop": "shops"}, "hidden": ["cost"]},
        "customers": {"match": {"tier": "tier"}},
        "regions": True,
    }
    clerk = {"role": "member", "group": "clerks", "attributes": {"shops": SHOPS, "tier": TIER}}
    return {
        "sources": {kind: {"kind": kind, "url": url, "tables": _rules(kind)} for kind, url in urls.items()},
        "groups": {
            "clerks": {"sources": {kind: {name: narrowed[name] for name in _rules(kind)} for kind in urls}}
        },
        "tenants": {
            f"t{org}": {
                "name": zone,
                "timezone": zone,
                "sources": dict.fromkeys(urls, org),
                "members": {f"boss@t{org}.example": "admin", f"clerk@t{org}.example": clerk},
            }
            for org, zone in ZONES.items()
            if org in tenants
        },
        "metrics": metrics,
    }
