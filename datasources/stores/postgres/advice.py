"""Wording that helps a model repair its query, drawn only from names that it may see."""

from collections.abc import Iterable
from difflib import get_close_matches

from datasources.stores.postgres.catalog import Catalog, Relation
from datasources.stores.postgres.syntax import quote_name
from workspace.common.text import listed

_LISTED_AT_MOST = 40

#: What to write for functions that other SQL dialects have.
ALTERNATIVES = {
    name: advice
    for names, advice in {
        "ifnull isnull nvl": "coalesce(a, b)",
        "if iif": "CASE WHEN ... THEN ... ELSE ... END",
        "date_format strftime": "to_char(value, 'YYYY-MM-DD')",
        "datediff date_diff julianday timestampdiff": "subtraction, or extract(epoch FROM a - b)",
        "dateadd date_sub": "value + interval '1 day'",
        "curdate getdate sysdate today": "current_date or now()",
        "day hour month quarter week year": "extract(year FROM value) or date_trunc('month', value)",
        "group_concat listagg": "string_agg(value, ', ')",
        "charindex instr locate": "strpos(text, part)",
        "len": "length(text)",
        "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY value)",
        "count_if countif": "count(*) FILTER (WHERE ...)",
        "crosstab": "one aggregate with FILTER (WHERE ...) for each column",
    }.items()
    for name in names.split()
}


def nearest(name: str, candidates: Iterable[str]) -> list[str]:
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    return [by_lower_case[match] for match in get_close_matches(name.lower(), by_lower_case)]


def spelled(name: str) -> str:
    return name if name.isidentifier() and name == name.lower() else quote_name(name)


def no_such_table(written: str, catalog: Catalog) -> str:
    names = {_table_name(relation) for relation in catalog.relations.values() if not relation.partition}
    same_name = sorted(name for name in names if name.endswith(f".{spelled(written)}"))
    if close := same_name or nearest(written, names):
        return f'There is no table "{written}". Did you mean {" or ".join(close)}?'
    return f'There is no table "{written}". The tables are: {listed(sorted(names), _LISTED_AT_MOST)}.'


def no_such_column(message: str, name: str, relations: Iterable[Relation]) -> str:
    columns = {
        _table_name(relation): [spelled(attribute.name) for attribute in relation.visible]
        for relation in relations
    }
    close = nearest(name, {column for names in columns.values() for column in names})
    if found := [f"{table}.{column}" for column in close for table in columns if column in columns[table]]:
        return f"{message}. Did you mean {' or '.join(found[:6])}?"
    listings = [
        f"{table} has: {listed(names, _LISTED_AT_MOST)}." for table, names in list(columns.items())[:4]
    ]
    return " ".join([f"{message}.", *listings])


def _table_name(relation: Relation) -> str:
    prefix = "" if relation.schema == "public" else f"{spelled(relation.schema)}."
    return prefix + spelled(relation.name)
