"""`apply` refuses a bad definition at its line. In each case, `#!` marks that line."""

import pytest

from config.ops.errors import SetupError
from datasources.metrics.models import Metric

IN_ANY_STORE = [
    ("source: nowhere #!\ntable: orders\ncount: '*'", "no such source"),
    ("source: STORE\ntable: order #!\ncount: '*'", "no table `order`.*orders"),
    ("source: STORE\ntable: orders\ncount_distinct: shoop #!", "shoop"),
    ("source: STORE\ntable: orders\ncount: '*'\nby:\n  shop: shop\n  other: shoop #!", "shoop"),
]
ORDERS = "source: STORE\ntable: orders\n"
COUNTED = f"{ORDERS}count: '*'\n"
CASES = {
    "postgres": [
        ("table: orders\ncount: '*'", "give a `source`"),
        (ORDERS, "exactly one of sum"),
        (f"{COUNTED}sum: amount", "exactly one of sum"),
        (f"{COUNTED}query: TABLE orders", "exactly one of `table` and `query`"),
        (f"{ORDERS}sum: '*' #!", "only `count`"),
        (f"{ORDERS}summ: amount #!", "summ"),
        (f"{ORDERS}sum: channel #!", "sum"),
        (f"{ORDERS}sum: sum(amount) #!", "nested"),
        (f"{ORDERS}sum: {{$add: [1, 2]}} #!", "SQL text"),
        (f"{ORDERS}sum: amount), max(cost #!", "brackets"),
        (f"{ORDERS}median: channel #!", "percentile_cont"),
        (f"{COUNTED}where: stattus = 1 #!", "stattus"),
        (f"{COUNTED}where: shop #!", "boolean"),
        (f"{COUNTED}where: shop = 1) OR (shop = 2 #!", "brackets"),
        (f"{COUNTED}where: pg_sleep(1) IS NULL #!", "pg_sleep"),
        (f"{COUNTED}where: {{shop: 1}} #!", "SQL text"),
        (f"{COUNTED}where: placed_on < {{period.end}}", "only a `query`"),
        (f"{COUNTED}time: placed #!", "no column `placed`"),
        (f"{COUNTED}time: shop #!", "time"),
        (f"{COUNTED}time: channel #!", "time"),
        (f"{COUNTED}by:\n  period: shop #!", "column of this name"),
        (f"{COUNTED}by:\n  two words: shop #!", "two words"),
        (f"{COUNTED}by:\n  shop: shop.name #!", "not a foreign key"),
        (f"{COUNTED}by:\n  kind: customer_id.kinds #!", "`customers` has no column `kinds`"),
        (f"{COUNTED}by:\n  shop:\n    path: shop\n    label: {{}} #!", "label"),
        (f"{COUNTED}by:\n  shop: {{path: shop, labels: {{one: Main}}}} #!", "one"),
        ("source: STORE\nquery: SELEC 1 #!\ncount: '*'", "syntax"),
        ("source: STORE\nquery: TABLE pg_authid #!\ncount: '*'", "pg_authid"),
        ("source: STORE\nquery: DELETE FROM orders RETURNING id #!\ncount: '*'", ""),
        ("source: STORE\nquery: SELECT {period.middle} #!\ncount: '*'", ""),
        ("source: STORE\nquery: SELECT shop FROM orders\nsum: amount #!", "amount"),
        ("source: STORE\nquery: SELECT shop FROM orders\ncount: '*'\nby: {a: status} #!", "status"),
        ("formula: good / godo #!", "no metric `godo`.*good"),
        ("formula: good + bad #!", "circle"),
        ("formula: good ** 2 #!", "only metrics' names"),
        ("formula: good * 1e999 #!", "only metrics' names"),
        ("formula: 1 + 2 #!", "at least one metric"),
        ("formula: good\nby: {shop: shop} #!", "from its metrics"),
    ],
    "mongo": [
        (f"{COUNTED}where: shop = 1 #!", "is a filter"),
        (f"{COUNTED}where: {{shoop: 1}} #!", "shoop"),
        (f"{COUNTED}where: {{$where: 'true'}} #!", r"\$where"),
        (f"{ORDERS}sum: {{$multiply: [$amount, $quantty]}} #!", "quantty"),
        (f"{COUNTED}time: placed #!", "placed"),
        (f"{COUNTED}by: {{lead: details.led}} #!", "details.led"),
        (f"{COUNTED}by: {{shop: $shop}} #!", "without `\\$`"),
        (f"{COUNTED}by: {{kind: customer_id.kinds}} #!", "kinds"),
        ("source: STORE\nquery: SELECT 1 #!\ncount: '*'", "not JSON"),
        ("source: STORE\nquery: {collection: orders, pipeline: [{$out: copy}]} #!\ncount: '*'", r"\$out"),
    ],
    "milvus": [
        (f"{ORDERS}sum: cost #!", "no `sum`"),
        (f"{COUNTED}time: shop #!", "neither a `time`"),
        (f"{COUNTED}where: shoop == 1 #!", "shoop"),
        (f"{COUNTED}by: {{kind: customer_id.kind}} #!", "can't join"),
        ("source: STORE\nquery: {collection: orders} #!\ncount: '*'", "has a `table`"),
    ],
}


@pytest.mark.parametrize("kind", CASES)
def test_a_bad_definition_is_refused_at_its_line(kind, shops, applying, subtests):
    shops({"good": {"source": kind, "table": "orders", "count": "*"}})
    for definition, words in (*IN_ANY_STORE, *CASES[kind]):
        lines = [
            "metrics:",
            "  bad:",
            *(f"    {each}" for each in definition.replace("STORE", kind).splitlines()),
        ]
        line = next((number for number, each in enumerate(lines, 1) if each.endswith("#!")), 2)
        with (
            subtests.test(definition),
            pytest.raises(SetupError, match=f"(?s), line {line}: metrics.bad.*{words}"),
        ):
            applying("\n".join(lines))
        Metric.objects.filter(name="bad").delete()
