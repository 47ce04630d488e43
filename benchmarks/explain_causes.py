"""How often `explain` finds a planted cause, and how often it names a driver in noise. Each set goes through PostgreSQL.

Seeds below 620 were used while the search was written.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import psycopg

from tests.support import planted_changes
from tests.support.databases import new_database
from tests.support.in_process import in_process

FOUND, FALSE_ALARMS = 0.95, 0.05
NAMES = [f"d{at}" for at in range(planted_changes.DIMENSIONS)]
PERIODS = {
    "start": "2025-08-01",
    "end": "2025-09-01",
    "against": {"start": "2025-07-01", "end": "2025-08-01"},
}
#: Each with how its sets are made, how many dimensions are searched, and whether the targets are for it.
KINDS: list[tuple[str, Callable[[int], planted_changes.DataSet], int, bool]] = [
    ("A planted cause", partial(planted_changes.data_set, planted=True), 5, True),
    ("Noise", partial(planted_changes.data_set, planted=False), 5, True),
    ("Noise, one dimension", partial(planted_changes.data_set, planted=False), 1, False),
    ("Wild noise", planted_changes.wild_noise, 5, False),
    ("Wild noise, one dimension", planted_changes.wild_noise, 1, False),
]


def declared(url: str) -> dict[str, Any]:
    sales = {"source": "app", "table": "sales", "time": "day", "by": {name: name for name in NAMES}}
    return {
        "sources": {"app": {"kind": "postgres", "url": url, "tables": {"sales": {"tenant": "org"}}}},
        "tenants": {
            "acme": {"name": "Acme", "sources": {"app": 1}, "members": {"ann@acme.example": "admin"}}
        },
        "metrics": {name: sales | {name: "amount"} for name in ("sum", "count", "average")},
    }


def load(database: psycopg.Connection[Any], data: planted_changes.DataSet) -> None:
    database.execute("TRUNCATE sales")
    with database.cursor().copy("COPY sales FROM STDIN") as copy:
        for is_later, values, amount in data.rows:
            copy.write_row([1, "2025-08-15" if is_later else "2025-07-15", amount, *values])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--sets", type=int, default=200)
    options, has_missed = parser.parse_args(), False
    seeds = range(options.first_seed, options.first_seed + options.sets)
    print(f"Seeds {seeds[0]} to {seeds[-1]}")
    with (
        in_process() as descant,
        psycopg.connect(url := new_database(descant.urls["postgres"], "app"), autocommit=True) as database,
    ):
        columns = ", ".join(f"{name} int" for name in NAMES)
        database.execute(f"CREATE UNLOGGED TABLE sales (org int, day date, amount numeric, {columns})")
        descant.apply(declared(url))
        member = descant.member("ann@acme.example")
        for title, make, dimensions, has_target in KINDS:
            named = first = top_two = 0
            for data in map(make, seeds):
                load(database, data)
                reply = descant.explain(
                    member, {"metric": data.function, "by": NAMES[:dimensions], **PERIODS}
                )
                drivers = [each["by"] for each in reply["drivers"]]
                cause = {NAMES[at]: value for at, value in data.cause.items()}
                named, first, top_two = (
                    named + bool(drivers),
                    first + (cause in drivers[:1]),
                    top_two + (cause in drivers[:2]),
                )
            if cause:
                print(f"{title}: in the top two for {top_two} of {len(seeds)}, first for {first}", flush=True)
                has_missed |= top_two < FOUND * len(seeds)
            else:
                print(f"{title}: a driver named for {named} of {len(seeds)}", flush=True)
                has_missed |= has_target and named > FALSE_ALARMS * len(seeds)
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
