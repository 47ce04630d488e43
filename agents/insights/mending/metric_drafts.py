"""A metric's definition from the queries that the model wrote. It is for all tenants, so it keeps no tenant's values."""

import re
from collections.abc import Mapping
from typing import Any

from agents.insights.mending.privacy import Privacy
from agents.insights.shapes import measure_of, shape_of
from agents.insights.subjects import Subject
from datasources.stores.measures import Measure
from datasources.stores.models import Source
from workspace.common.text import listed, text_or_json

_CHECK = "Drafted from the model's own query. Check that it is what your customers mean."


def metric_from(
    subject: Subject, sources: Mapping[str, Source], privacy: Privacy
) -> tuple[str, dict[str, Any], str]:
    """A name if the query suggests one, the definition, and a note for the operator."""
    written = [
        (each, shape)
        for each in subject.results
        if each["source"] in sources
        and each["provenance"].get("basis", "query") == "query"
        and (shape := shape_of(each["source"], sources[each["source"]].kind, each["query"]))
    ]
    wanted = subject.shape or next((shape for _, shape in written), None)
    if not (alike := [each for each, shape in written if shape == wanted]):
        blank = {"source": next(iter(sources), ""), "table": "", "count": "*"}
        return "", blank, "These answers rested on no aggregate, so name the table and what to count or sum."
    source, query, columns = sources[alike[0]["source"]], alike[0]["query"], alike[0]["columns"]
    measures = [measure for each in alike[:20] if (measure := measure_of(source.kind, each["query"]))]
    if measures and not privacy.leaks_in(f"{measures[0].rows} {measures[0].expression}"):
        definition, opened = _from_measures(measures, privacy)
        note = (
            f" Its filters on {listed(opened)} varied or were one tenant's, and are left out."
            if opened
            else ""
        )
        name = measures[0].name if len(measures[0].name) > len("total") else ""
        return name, {"source": source.name, **definition}, _CHECK + note
    if privacy.leaks_in(text_or_json(query)) or not columns:
        note = "The model's query holds one tenant's values, so it is not copied here."
        return "", {"source": source.name, "query": "", "sum": ""}, note
    note = " Take out its dates and grouping, so that it gives the rows to add up, and name their `time`."
    return "", {"source": source.name, "query": query, "sum": columns[-1]}, _CHECK + note


def _from_measures(measures: list[Measure], privacy: Privacy) -> tuple[dict[str, Any], list[str]]:
    """Also returns the columns whose filters were left out. They become dimensions."""
    first = measures[0]
    kept = [
        each
        for each in first.conditions
        if all(each in other.conditions for other in measures) and not privacy.leaks_in(each.text)
    ]
    opened = [each.column for each in first.conditions if each not in kept and each.column]
    columns = dict.fromkeys([*(column for each in measures for column in each.by), *opened])
    time, where = (
        next((each.time for each in measures if each.time), ""),
        " AND ".join(each.text for each in kept),
    )
    definition: dict[str, Any]
    if first.is_one_table:
        by = {_name(column): column.strip('"') for column in columns}
        definition = {
            "table": first.rows.replace('"', "").removeprefix("public."),
            first.function: first.expression,
        }
        definition |= {"where": where, "time": time.strip('"'), "by": by}
    else:
        named = {_name(column): column for column in columns}
        parts = {"figure": "1" if first.expression == "*" else first.expression, "happened_at": time, **named}
        selected = ", ".join(f'{text} AS "{name}"' for name, text in parts.items() if text)
        query = f"SELECT {selected} FROM {first.rows}" + (f" WHERE {where}" if where else "")
        definition = {"query": query, first.function: "figure", "time": time and "happened_at"}
        definition |= {"by": {name: name for name in named}}
    return {key: value for key, value in definition.items() if value}, opened


def _name(column: str) -> str:
    return re.sub(r"\W+", "_", column.rpartition(".")[2].strip('"')).lower()
