"""A shop's rows, and the same metrics over them in Descant's terms and in MetricFlow's."""

from typing import Any

import yaml

ZONE = "America/New_York"
#: Two tenants, with nulls in every dimension, key and amount. MetricFlow knows no tenants, so it gets views.
SCHEMA = """
    SELECT setseed(0.25);
    CREATE TABLE areas AS SELECT id, 1 + id / 6 AS org, 'Region ' || nullif(id % 5, 0) AS region
        FROM generate_series(0, 11) id;
    CREATE TABLE customers AS SELECT id, 1 + id / 100 AS org, 'Kind ' || nullif(id % 4, 0) AS kind,
        CASE WHEN random() > 0.1 THEN id / 100 * 6 + floor(random() * 6)::int END AS area_id
        FROM generate_series(0, 199) id;
    CREATE TABLE sales AS SELECT id, 1 + id % 2 AS org, floor(random() * 4)::int AS status,
        CASE WHEN random() > 0.1 THEN id % 2 * 100 + floor(random() * 100)::int END AS customer_id,
        'Channel ' || nullif(floor(random() * 4), 0) AS channel, nullif(floor(random() * 5)::int, 0) AS shop,
        CASE WHEN random() > 0.1 THEN round((random() * 500 - 50)::numeric, 2) END AS amount,
        timestamptz '2024-01-01 00:00Z' + random() * interval '730 days' AS sold_at
        FROM generate_series(1, 12000) id;
    CREATE TABLE refunds AS SELECT id, org, customer_id, round(abs(amount) / 2, 2) AS amount,
        sold_at::date + 10 AS refunded_on FROM sales WHERE random() < 0.1;
    ALTER TABLE areas ADD PRIMARY KEY (id);
    ALTER TABLE customers ADD PRIMARY KEY (id), ADD FOREIGN KEY (area_id) REFERENCES areas;
    ALTER TABLE sales ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
    ALTER TABLE refunds ADD PRIMARY KEY (id), ADD FOREIGN KEY (customer_id) REFERENCES customers;
    ANALYZE;
    CREATE SCHEMA acme;
    CREATE VIEW acme.areas AS SELECT * FROM areas WHERE org = 1;
    CREATE VIEW acme.customers AS SELECT * FROM customers WHERE org = 1;
    CREATE VIEW acme.sales AS SELECT * FROM sales WHERE org = 1;
    CREATE VIEW acme.refunds AS SELECT * FROM refunds WHERE org = 1;
"""
VALUES: dict[str, list[Any]] = {
    "channel": ["Channel 1", "Channel 2", "Channel 3", None],
    "shop": [1, 2, 3, 4, None],
    "kind": ["Kind 1", "Kind 2", "Kind 3", None],
    "region": ["Region 1", "Region 2", "Region 3", "Region 4", None],
}
JOINED = {"kind": "customer_id.kind", "region": "customer_id.area_id.region"}
#: Each with its table, function and expression.
AGGREGATES = {
    "revenue": ("sales", "sum", "amount"),
    "gross": ("sales", "sum", "amount * 1.19"),
    "paid": ("sales", "sum", "amount"),
    "orders": ("sales", "count", "*"),
    "priced": ("sales", "count", "amount"),
    "buyers": ("sales", "count_distinct", "customer_id"),
    "mean": ("sales", "average", "amount"),
    "least": ("sales", "min", "amount"),
    "most": ("sales", "max", "amount"),
    "middle": ("sales", "median", "amount"),
    "refunded": ("refunds", "sum", "amount"),
}
RATIOS = {"per_buyer": ("revenue", "buyers"), "refund_rate": ("refunded", "revenue")}
DIFFERENCES = {"net": ("revenue", "refunded"), "spread": ("most", "least")}
METRICS = [*AGGREGATES, *RATIOS, *DIFFERENCES]
#: These have only the joined dimensions.
WITH_REFUNDS = {"refunded", "refund_rate", "net"}
ZERO_WHEN_EMPTY = {name for name, each in AGGREGATES.items() if each[1] in ("sum", "count", "count_distinct")}
TIMES = {"sales": "sold_at", "refunds": "refunded_on"}


def for_descant(url: str) -> dict[str, Any]:
    by = {"sales": JOINED | {"channel": "channel", "shop": "shop"}, "refunds": JOINED}
    metrics: dict[str, dict[str, Any]] = {
        name: {"source": "app", "table": table, function: value, "time": TIMES[table], "by": by[table]}
        for name, (table, function, value) in AGGREGATES.items()
    }
    metrics["paid"]["where"] = "status IN (1, 2)"
    metrics |= {name: {"formula": " / ".join(parts)} for name, parts in RATIOS.items()}
    metrics |= {name: {"formula": " - ".join(parts)} for name, parts in DIFFERENCES.items()}
    tables = {name: {"tenant": "org"} for name in ("areas", "customers", *TIMES)}
    tenant = {
        "name": "Acme",
        "timezone": ZONE,
        "sources": {"app": 1},
        "members": {"ann@acme.example": "admin"},
    }
    return {
        "sources": {"app": {"kind": "postgres", "url": url, "tables": tables}},
        "tenants": {"acme": tenant},
        "metrics": metrics,
    }


def for_metricflow() -> str:
    models = [
        _model("areas", "area", None, ["region"]),
        _model("customers", "customer", "area", ["kind"]),
        _model("sales", "sale", "customer", ["channel", "shop", "status"]),
        _model("refunds", "refund", "customer", []),
    ]
    metrics: dict[str, dict[str, Any]] = {}
    for name in AGGREGATES:
        measure = {"name": name} | ({"fill_nulls_with": 0} if name in ZERO_WHEN_EMPTY else {})
        metrics[name] = {"type": "simple", "type_params": {"measure": measure}}
    metrics["paid"]["filter"] = "{{ Dimension('sale__status') }} IN (1, 2)"
    for name, (above, below) in RATIOS.items():
        sides = {"numerator": {"name": above}, "denominator": {"name": below}}
        metrics[name] = {"type": "ratio", "type_params": sides}
    for name, parts in DIFFERENCES.items():
        inputs = [{"name": part} for part in parts]
        metrics[name] = {"type": "derived", "type_params": {"expr": " - ".join(parts), "metrics": inputs}}
    # It insists on a table of days, which none of these metrics reads.
    days = {
        "node_relation": {"schema_name": "acme", "alias": "days"},
        "primary_column": {"name": "day", "time_granularity": "day"},
    }
    return yaml.safe_dump_all(
        [
            {"project_configuration": {"time_spines": [days]}},
            *({"semantic_model": model} for model in models),
            *({"metric": {"name": name, **metric}} for name, metric in metrics.items()),
        ]
    )


def _model(table: str, entity: str, parent: str | None, columns: list[str]) -> dict[str, Any]:
    model: dict[str, Any] = {
        "name": table,
        "node_relation": {"schema_name": "acme", "alias": table},
        "entities": [{"name": entity, "type": "primary", "expr": "id"}],
        "dimensions": [{"name": name, "type": "categorical"} for name in columns],
    }
    if parent:
        model["entities"].append({"name": parent, "type": "foreign", "expr": f"{parent}_id"})
    if time := TIMES.get(table):
        model["defaults"] = {"agg_time_dimension": time}
        model["dimensions"].append({"name": time, "type": "time", "type_params": {"time_granularity": "day"}})
        model["measures"] = [
            {"name": name, "agg": function, "expr": "1" if value == "*" else value}
            for name, (its_table, function, value) in AGGREGATES.items()
            if its_table == table
        ]
    return model
