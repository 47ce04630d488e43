"""MetricFlow's side of `metricflow_oracle`, run in its own environment. Reads requests as JSON, and prints their SQL."""

import json
import sys
from types import SimpleNamespace
from typing import Any

from metricflow.engine.metricflow_engine import MetricFlowEngine, MetricFlowQueryRequest
from metricflow.protocols.sql_client import SqlEngine
from metricflow.sql.render.postgres import PostgresSQLSqlPlanRenderer
from metricflow_semantic_interfaces.parsing.dir_to_model import (
    parse_yaml_files_to_validation_ready_semantic_manifest,
)
from metricflow_semantic_interfaces.parsing.objects import YamlConfigFile
from metricflow_semantics.model.semantic_manifest_lookup import SemanticManifestLookup

DAY = "{{ TimeDimension('metric_time', 'day') }}"
DIMENSIONS = {
    "channel": "sale__channel",
    "shop": "sale__shop",
    "kind": "customer__kind",
    "region": "customer__area__region",
}


def conditions(body: dict[str, Any]) -> list[str]:
    """Dates are conditions too, since MetricFlow widens its own start and end to whole periods of the grain."""
    found = [f"{DAY} {sign} '{body[edge]}'" for edge, sign in (("start", ">="), ("end", "<")) if edge in body]
    for name, values in body["filters"].items():
        *path, last = DIMENSIONS[name].split("__")
        column = f"{{{{ Dimension('{path[-1]}__{last}', entity_path={path[:-1]}) }}}}"
        tests = (f"{column} IS NULL" if value is None else f"{column} = '{value}'" for value in values)
        found.append(f"({' OR '.join(tests)})")
    return found


def sql_of(engine: MetricFlowEngine, body: dict[str, Any]) -> dict[str, Any]:
    """With the names of its columns, in the order of Descant's."""
    keys = [f"metric_time__{body['grain']}"] * bool(body["grain"]) + [DIMENSIONS[name] for name in body["by"]]
    request = MetricFlowQueryRequest.create(
        metric_names=body["metrics"], group_by_names=keys, where_constraints=conditions(body)
    )
    return {"sql": engine.explain(request).sql_statement.sql, "columns": keys + body["metrics"]}


def main() -> None:
    asked = json.load(sys.stdin)
    file = YamlConfigFile(filepath="model.yaml", contents=asked["model"])
    manifest = parse_yaml_files_to_validation_ready_semantic_manifest([file]).semantic_manifest
    # It only writes SQL, so it needs no connection.
    client = SimpleNamespace(
        sql_engine_type=SqlEngine.POSTGRES, sql_plan_renderer=PostgresSQLSqlPlanRenderer()
    )
    engine = MetricFlowEngine(SemanticManifestLookup(manifest), client)
    json.dump([sql_of(engine, body) for body in asked["requests"]], sys.stdout)


if __name__ == "__main__":
    main()
