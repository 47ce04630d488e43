"""Generated metrics and requests, against plain Python. METRIC_SEEDS=1,2,3 tries other seeds."""

import os
import random

import pytest

from datasources.stores.errors import StoreError
from tests.integration.metrics.conftest import member_of, rows
from tests.support import generated_metrics
from tests.support.toy_metrics import ZONES
from workspace.common.errors import Problem

REQUESTS = 200


@pytest.mark.parametrize("seed", os.environ.get("METRIC_SEEDS", "0").split(","))
def test_replies_equal_a_calculation_over_the_members_rows(shops, seed):
    chance = random.Random(seed)
    made = generated_metrics.metrics(chance, {"postgres": 14, "mongo": 10, "milvus": 4}, formulas=5)
    shops({name: each.definition for name, each in made.items()}, ZONES)
    assert_equal_to_python(chance, made)


def assert_equal_to_python(chance, made, as_stored=lambda body: body):
    wrong = []
    for _ in range(REQUESTS):
        org, is_clerk = chance.choice(list(ZONES)), chance.random() < 0.4
        body = generated_metrics.request(chance, made, org, is_clerk)
        more = {key: value for key, value in as_stored(body).items() if key != "metrics"}
        try:
            got = rows(member_of("clerk" if is_clerk else "boss", org), *body["metrics"], **more)
            wanted = generated_metrics.answer(body, made, org, is_clerk)
            difference = generated_metrics.difference(got, wanted, len(body["metrics"]))
        except (Problem, StoreError) as error:
            difference = repr(error)
        if difference:
            parts = [each.definition for name in body["metrics"] for each in made[name].parts]
            wrong.append(f"{difference}\n    {ZONES[org]}, {is_clerk=}, {body}, {parts}")
    assert not wrong, f"{len(wrong)} differ:\n" + "\n".join(wrong[:15])
