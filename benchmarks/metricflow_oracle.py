"""Puts seeded requests to Descant and to MetricFlow, over the same rows in PostgreSQL, and compares every cell."""

import argparse
import json
import subprocess
import sys
from collections import Counter
from datetime import date, timedelta
from math import isclose
from pathlib import Path
from random import Random
from typing import Any

import psycopg
from psycopg.rows import dict_row

from benchmarks import metricflow_shop as shop
from config.home import descant_home
from tests.support.databases import new_database
from tests.support.in_process import in_process

RIVAL = "metricflow==0.213.0"
#: MetricFlow divides in floating point, and Descant in fractions.
TOLERANCE = 1e-9
#: Each with the most days that a request spans, so that a reply stays within the limit on rows.
GRAINS = {None: 500, "day": 30, "week": 200, "month": 500, "quarter": 700, "year": 700}
SAME, FILLED, UNEXPLAINED = "the same", "the same, but for empty rows that only Descant lists", "unexplained"

Cells = dict[tuple[str, ...], list[Any]]


def request(seed: int) -> dict[str, Any]:
    random = Random(seed)
    metrics = random.sample(shop.METRICS, random.randint(1, 3))
    names = list(shop.JOINED if shop.WITH_REFUNDS & set(metrics) else shop.VALUES)
    grain = random.choice(list(GRAINS))
    filters = {
        name: random.sample(shop.VALUES[name], random.randint(1, 2))
        for name in random.sample(names, random.choice([0, 0, 1, 2]))
    }
    body = {
        "metrics": metrics,
        "by": random.sample(names, random.randint(0, 2)),
        "grain": grain,
        "filters": filters,
    }
    start = date(2023, 12, 1) + timedelta(random.randrange(780))
    dates = {"start": str(start), "end": str(start + timedelta(random.randint(1, GRAINS[grain])))}
    edges = (
        list(dates) if grain in ("day", "week") else random.sample(list(dates), random.choice([0, 1, 2, 2]))
    )
    return body | {edge: dates[edge] for edge in edges}


def rival_queries(folder: Path, requests: list[dict[str, Any]]) -> list[dict[str, Any]]:
    if not (python := folder / "bin" / "python").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", RIVAL], check=True)
    command: list[Any] = [python, "-P", Path(__file__).with_name("metricflow_sql.py")]
    asked = json.dumps({"model": shop.for_metricflow(), "requests": requests})
    return list(json.loads(subprocess.check_output(command, input=asked, text=True)))


def keyed(rows: list[list[Any]], metrics: int) -> Cells:
    cells = {
        tuple(f"{each:%F}" if isinstance(each, date) else str(each) for each in row[:-metrics]): row[
            -metrics:
        ]
        for row in rows
    }
    assert len(cells) == len(rows), "A row is repeated."
    return cells


def are_equal(ours: Any, theirs: Any) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return isclose(float(ours), float(theirs), rel_tol=TOLERANCE)


def differences(metrics: list[str], ours: Cells, theirs: Cells) -> list[str]:
    """A row that MetricFlow leaves out must be empty in Descant."""
    empty = [0 if name in (*shop.ZERO_WHEN_EMPTY, "net") else None for name in metrics]
    return [
        f"{key}: {ours.get(key)} against {theirs.get(key)}"
        for key in sorted(ours | theirs)
        if key not in ours or not all(map(are_equal, ours[key], theirs.get(key, empty)))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rival", type=Path, default=descant_home() / "metricflow", help="its environment; made if missing"
    )
    parser.add_argument("--requests", type=int, default=300)
    options, verdicts, compared = parser.parse_args(), Counter[str](), 0
    requests = list(map(request, range(options.requests)))
    queries = rival_queries(options.rival, requests)
    with in_process() as descant:
        url = new_database(descant.urls["postgres"], "app")
        # MetricFlow knows no zones, so it takes its dates from the session's.
        settings = f"-c TimeZone={shop.ZONE}"
        with psycopg.connect(url, autocommit=True, options=settings, row_factory=dict_row) as database:
            database.execute(shop.SCHEMA)
            descant.apply(shop.for_descant(url))
            member = descant.member("ann@acme.example")
            for body, query in zip(requests, queries, strict=True):
                rows = [[row[name] for name in query["columns"]] for row in database.execute(query["sql"])]
                ours, theirs = (
                    keyed(each, len(body["metrics"])) for each in (descant.query(member, body), rows)
                )
                if wrong := differences(body["metrics"], ours, theirs):
                    print(f"{body}: {len(wrong)} rows differ, such as {wrong[0]}")
                verdicts[UNEXPLAINED if wrong else SAME if ours.keys() == theirs.keys() else FILLED] += 1
                compared += len(theirs) * len(body["metrics"])
    print(f"{len(requests)} requests, with {compared:,} values from {RIVAL}")
    for verdict in (SAME, FILLED, UNEXPLAINED):
        print(f"{verdicts[verdict]:5} {verdict}")
    return int(verdicts[UNEXPLAINED] > 0)


if __name__ == "__main__":
    sys.exit(main())
