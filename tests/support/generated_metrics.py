"""Seeded metrics and requests over the toy orders, and their answers by plain Python over the rows."""

import operator
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import product
from statistics import mean, median

from tests.support import toy_metrics
from tests.support.toy_metrics import KINDS, STATUSES, ZONES, wall_clock

DAY = timedelta(1)
_LONGEST = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
FUNCTIONS = {
    "sum": sum,
    "count": len,
    "count_distinct": lambda values: len(set(values)),
    "average": lambda values: mean(values) if values else None,
    "min": lambda values: min(values, default=None),
    "max": lambda values: max(values, default=None),
    "median": lambda values: median(values) if values else None,
}


def _product(row):
    return None if None in (row["amount"], row["quantity"]) else row["amount"] * row["quantity"]


#: Each in SQL, for MongoDB and in Python.
NUMBERS = [
    *((name, name, operator.itemgetter(name)) for name in ("amount", "quantity", "weight")),
    ("amount * quantity", {"$multiply": ["$amount", "$quantity"]}, _product),
]
COUNTED = [(name, name, operator.itemgetter(name)) for name in ("customer_id", "channel", "quantity")]
EVERY_ROW = ("*", "*", lambda row: 1)
#: Each in SQL, for MongoDB, in Python and for Milvus.
CONDITIONS = [
    (None, None, lambda row: True, None),
    (
        "status IN (1, 2)",
        {"status": {"$in": [1, 2]}},
        lambda row: row["status"] in (1, 2),
        "status in [1, 2]",
    ),
    (
        "rush OR shop = 2 -- either",
        {"$or": [{"rush": True}, {"shop": 2}]},
        lambda row: row["rush"] or row["shop"] == 2,
        "rush == true or shop == 2",
    ),
]
OWN_DIMENSIONS = {name: name for name in ("status", "channel", "rush", "shop", "quantity")}
DIMENSIONS = OWN_DIMENSIONS | {
    "weight": "weight",
    "lead": "details.lead",
    "kind": "customer_id.kind",
    "region": "customer_id.region_id.name",
}
QUERY_DIMENSIONS = OWN_DIMENSIONS | {"kind": "kind"}
_TIMES_IN_SQL = ["placed_at", "placed_on", "utc_at", "local_at", "abroad_at", "customer_id.joined_at"]
TIMES = {
    "postgres": _TIMES_IN_SQL,
    "mysql": _TIMES_IN_SQL,
    "mongo": ["placed_at", "placed_at", "customer_id.joined_at"],
}

_JOINED = "SELECT {}, c.kind FROM orders o LEFT JOIN customers c ON c.id = o.customer_id".format(
    ", ".join(
        f"o.{name}" for name in (*OWN_DIMENSIONS, "amount", "weight", "customer_id", *_TIMES_IN_SQL[:5])
    )
)
_LOOKED_UP = [
    {"$lookup": {"from": "customers", "localField": "customer_id", "foreignField": "_id", "as": "customer"}},
    {"$set": {"kind": {"$first": "$customer.kind"}}},
]
#: Orders that were open at some time in the period.
_OPEN_IN_SQL = "WHERE {0} < {2}{{period.end}} AND ({1} IS NULL OR {1} >= {2}{{period.start}});"
_OPEN_IN_MONGO = {
    "placed_at": {"$lt": "{period.end}"},
    "$or": [{"closed_at": None}, {"closed_at": {"$gte": {"$date": "{period.start}"}}}],
}


@dataclass(frozen=True)
class Aggregate:
    store: str
    #: `table`, `query`, or `period` for a query that names its period.
    form: str
    function: str
    expression: tuple
    condition: tuple
    time: str | None

    @property
    def dimensions(self):
        if self.store == "milvus":
            return OWN_DIMENSIONS
        return DIMENSIONS if self.form == "table" else QUERY_DIMENSIONS

    @property
    def parts(self):
        return [self]

    @property
    def definition(self):
        where = self.condition[{"postgres": 0, "mysql": 0, "mongo": 1, "milvus": 3}[self.store]]
        written = {
            "source": self.store,
            **({"table": "orders"} if self.form == "table" else {"query": self._query}),
            self.function: self.expression[self.store == "mongo"],
            "where": where,
            "time": None if self.form == "period" else self.time,
            "by": dict(self.dimensions),
        }
        if self.store == "mongo" and self.form != "table":
            # A pipeline's output is not traced back to the policy's labels.
            written["by"] |= {
                "status": {"path": "status", "labels": STATUSES},
                "kind": {"path": "kind", "labels": KINDS},
            }
        return {key: value for key, value in written.items() if value}

    @property
    def _query(self):
        if self.store == "mongo":
            first = [{"$match": _OPEN_IN_MONGO}] if self.form == "period" else []
            return {"collection": "orders", "pipeline": [*first, *_LOOKED_UP]}
        by_date = self.time in ("placed_on", "local_at")
        moment = "timestamptz " if self.store == "postgres" else ""
        columns = ("placed_on", "closed_on", "") if by_date else ("placed_at", "closed_at", moment)
        return f"{_JOINED} {_OPEN_IN_SQL.format(*columns)}" if self.form == "period" else _JOINED

    def rows_in(self, rows, start, end):
        rows = filter(self.condition[2], rows)
        if self.form == "period":
            return [
                row
                for row in rows
                if (row["placed_on"] or end) < end and (row["closed_on"] or start) >= start
            ]
        if not (start or end):
            return list(rows)
        return [
            row for row in rows if (day := self.day_of(row)) and (start or day) <= day < (end or date.max)
        ]

    def day_of(self, row):
        return row["joined_on" if self.time == "customer_id.joined_at" else "placed_on"]

    def value(self, rows_of):
        values = [each for each in map(self.expression[2], rows_of(self)) if each is not None]
        value = FUNCTIONS[self.function](values if "count" in self.function else list(map(Fraction, values)))
        return None if value is None else Fraction(value)


FORMULAS = {
    "{} / {}": operator.truediv,
    "100 * ({0} - {1}) / {1}": lambda a, b: 100 * (a - b) / b,
    "-{} + 0.5 * {}": lambda a, b: b / 2 - a,
}


@dataclass(frozen=True)
class Formula:
    text: str
    #: By name.
    inputs: tuple

    @property
    def parts(self):
        return [part for _, each in self.inputs for part in each.parts]

    @property
    def definition(self):
        return {"formula": self.text.format(*(name for name, _ in self.inputs))}

    def value(self, rows_of):
        values = [each.value(rows_of) for _, each in self.inputs]
        try:
            return None if None in values else FORMULAS[self.text](*values)
        except ZeroDivisionError:
            return None


def metrics(chance, counts, formulas):
    """`counts` says how many each store gets. Functions, forms and times take turns, so that few cover all."""
    made = {}
    for store, count in counts.items():
        turn = chance.randrange(420)
        for n in range(turn, turn + count):
            functions = ["count", "count_distinct"] if store == "milvus" else list(FUNCTIONS)
            function = functions[n % len(functions)]
            form = "table" if store == "milvus" else ["table", "query", "table", "period", "table"][n % 5]
            times = [each for each in TIMES.get(store, [None]) if form == "table" or "." not in each]
            counted = [*COUNTED, *[EVERY_ROW] * 3 * (function == "count")]
            expression = chance.choice(counted if "count" in function else NUMBERS)
            made[f"{store}_{n}"] = Aggregate(
                store, form, function, expression, chance.choice(CONDITIONS), times[n % len(times)]
            )
    for n in range(formulas):
        made[f"formula_{n}"] = Formula(
            chance.choice(list(FORMULAS)), tuple(chance.sample(list(made.items()), 2))
        )
    return made


@cache
def seen_by(org, is_clerk):
    """The member's orders, each with what they can see of its parents, as labels."""
    tables, found = toy_metrics.tables(), []
    regions = {row["id"]: row["name"] for row in tables["regions"] if row["org"] == org}
    customers = {
        row["id"]: row
        for row in tables["customers"]
        if row["org"] == org and not row["gone"] and (row["tier"] == toy_metrics.TIER or not is_clerk)
    }
    for row in tables["orders"]:
        if row["org"] == org and (row["shop"] in toy_metrics.SHOPS or not is_clerk):
            customer = customers.get(row["customer_id"], {})
            joined = wall_clock(customer.get("joined_at"), ZONES[org])
            shown = {name: row[name] for name in (*OWN_DIMENSIONS, "weight")} | {
                "status": STATUSES.get(row["status"], row["status"]),
                "lead": (row["details"] or {}).get("lead"),
                "kind": KINDS.get(customer.get("kind"), customer.get("kind")),
                "region": regions.get(customer.get("region_id")),
            }
            found.append(row | {"shown": shown, "joined_on": joined and joined.date()})
    return found


def request(chance, made, org, is_clerk):
    names = chance.sample(list(made), chance.choice([1, 1, 2]))
    parts = [part for name in names for part in made[name].parts]
    needs_both = any(part.form == "period" for part in parts)
    if needs_both and not all(part.time for part in parts):
        return request(chance, made, org, is_clerk)
    shared = [name for name in DIMENSIONS if all(name in part.dimensions for part in parts)]
    body = {"metrics": names, "by": chance.sample(shared, chance.choice([0, 1, 1, 2])), "filters": {}}
    if all(part.time for part in parts):
        grain = chance.choice([None, None, "day", "week", "month", "quarter", "year"])
        # Each period of such a metric is a query of its own.
        longest = {"day": 3, "week": 20, "month": 80}.get(grain, 300) * (1 if needs_both else 4)
        edge, length = chance.choice(toy_metrics.edges(ZONES[org])), chance.randint(1, longest) * DAY
        start, end = chance.choice(
            [(edge, edge + length), (edge - length, edge), (edge - DAY, edge + length)]
        )
        bounds = {"start": start, "end": end}
        if not needs_both and grain != "day":
            bounds = {key: day for key, day in bounds.items() if chance.random() < 0.75}
        body |= bounds | {"grain": grain}
    rows = seen_by(org, is_clerk)
    if parts[0].form == "period":  # Its values may be looked for among its own rows.
        rows = parts[0].rows_in(rows, body["start"], body["end"])
    for name in chance.sample(shared, chance.choice([0, 0, 1, 2])) if rows else ():
        body["filters"][name] = list(dict.fromkeys(row["shown"][name] for row in chance.choices(rows, k=3)))
    return body


def _first_day(day, grain):
    is_first = {
        "day": lambda: True,
        "week": lambda: day.isoweekday() == 1,
        "month": lambda: day.day == 1,
        "quarter": lambda: day.day == 1 and day.month in (1, 4, 7, 10),
        "year": lambda: (day.month, day.day) == (1, 1),
    }[grain]
    while not is_first():
        day -= DAY
    return day


def _periods(body, parts, rows):
    """By the cells that name it: each period's bounds. An end that is left open is that of the rows."""
    start, end, grain = body.get("start"), body.get("end"), body.get("grain")
    if not grain:
        return {(): (start, end)}
    if not (start and end):
        days = [part.day_of(row) for part in parts for row in part.rows_in(rows, start or date.min, end)]
        if not days:
            return {}
        start, end = start or min(days), end or max(days) + DAY
    firsts, first = [], _first_day(start, grain)
    while first < end:
        firsts.append(first)
        first = _first_day(first + _LONGEST[grain] * DAY, grain)
    return {
        (str(first),): (max(first, start), following)
        for first, following in zip(firsts, [*firsts[1:], end], strict=True)
    }


def answer(body, made, org, is_clerk):
    """By a row's period and dimensions, its metrics."""
    asked = [made[name] for name in body["metrics"]]
    parts = [part for each in asked for part in each.parts]
    rows = [
        row
        for row in seen_by(org, is_clerk)
        if all(row["shown"][name] in values for name, values in body["filters"].items())
    ]
    periods, groups = _periods(body, parts, rows), defaultdict(list)
    for (period, bounds), (n, part) in product(periods.items(), enumerate(parts)):
        for row in part.rows_in(rows, *bounds):
            groups[period, tuple(row["shown"][name] for name in body["by"]), n].append(row)
    combinations = {values for _, values, _ in groups} if body["by"] else [()]

    def cells(period, values):
        return [
            each.value(lambda part: groups.get((period, values, parts.index(part)), [])) for each in asked
        ]

    return {(*period, *values): cells(period, values) for period, values in product(periods, combinations)}


def difference(rows, wanted, metrics):
    """Empty if the reply's rows are the answer. Numbers may differ in their last digits, as averages do."""
    got = {tuple(row[:-metrics]): row[-metrics:] for row in rows}
    if len(got) != len(rows) or got.keys() != wanted.keys():
        return f"{len(rows)} rows; extra {list(got.keys() - wanted)[:3]}, missing {list(wanted.keys() - got)[:3]}"
    for key, values in wanted.items():
        for cell, value in zip(got[key], values, strict=True):
            if (cell is None) != (value is None) or (
                value is not None and abs(Fraction(Decimal(str(cell))) - value) > max(1, abs(value)) / 10**9
            ):
                return f"{key}: {cell}, but the rows give {value and float(value)}"
    return ""
