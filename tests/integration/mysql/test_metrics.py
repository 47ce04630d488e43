"""Generated metrics and requests in awkward zones, against plain Python."""

import json
import random

import yaml

from tests.integration.metrics.test_properties import assert_equal_to_python
from tests.support import databases, generated_metrics, toy_metrics
from tests.support.mysql_ports import copy_tables
from tests.support.mysql_servers import run


def with_flags_as_numbers(body):
    filters = json.dumps(body.get("filters", {})).replace("true", "1").replace("false", "0")
    return body | {"filters": json.loads(filters)}


def test_replies_equal_a_calculation_over_the_members_rows(postgres_url, url, applying):
    with databases.scratch_database(postgres_url) as orders:
        toy_metrics.load_postgres(orders)
        copy_tables(orders, url, with_foreign_keys=True)
    run(url, "ALTER TABLE orders MODIFY channel text COLLATE utf8mb4_bin")  # Python tells `web` from `Web`.
    made = generated_metrics.metrics(chance := random.Random(0), {"mysql": 21}, formulas=3)
    metrics = {name: each.definition for name, each in made.items()}
    applying(yaml.safe_dump(toy_metrics.declared({"mysql": url}, metrics), sort_keys=False))
    assert_equal_to_python(chance, made, with_flags_as_numbers)
