"""Checks a group's rules against the schema as it is today. A misspelt `hidden` would hide nothing."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import closing

from datasources.stores.kinds import store_class, survey_class
from datasources.stores.policy import GroupRule, Policy, PolicyError, TableRule
from datasources.stores.survey.protocol import Survey, Surveyed


def check_rules(kind: str, url: str, policy: Policy, rules: Mapping[str, GroupRule]) -> None:
    """Raises a PolicyError whose path starts at a table's name, or a StoreError if the store can't be read."""
    # A store knows how to check a policy's conditions and paths, so it is given the group's as if they were one.
    tables = {
        name: TableRule(shared=True, where=rule.where, hidden=rule.hidden, columns=rule.columns)
        for name, rule in rules.items()
    }
    as_policy = policy.model_copy(update={"tables": tables, "owner": None})
    try:
        store_class(kind)(url, as_policy).close()
    except PolicyError as error:
        raise PolicyError(str(error), *error.path[1:]) from None
    _check_spelling(kind, url, as_policy, rules)
    with closing(survey_class(kind)(url, as_policy)) as survey:
        found = {table.name: table for table in survey.tables()}
        for name, rule in rules.items():
            for keys, table, path in _columns_named(name, rule):
                if table not in found:
                    raise PolicyError(f"the source has no table `{table}` now", name, *keys)
                if mistake := _mistake(survey, found[table], path, may_be_inside=keys == ("hidden",)):
                    raise PolicyError(mistake, name, *keys)
        for objection in survey.objections():
            if objection.path[0] == "tables":
                raise PolicyError(objection.text, *objection.path[1:])


def _check_spelling(kind: str, url: str, policy: Policy, rules: Mapping[str, GroupRule]) -> None:
    """What a rule compares must be a name that the store could take in `columns`."""
    compared = {
        name: TableRule(shared=True, columns=paths)
        for name, rule in rules.items()
        if (paths := tuple(path for keys, _, path in _columns_named(name, rule) if keys != ("hidden",)))
    }
    try:
        store_class(kind)(url, policy.model_copy(update={"tables": compared})).close()
    except PolicyError as error:
        raise PolicyError(str(error), error.path[1]) from None


def _columns_named(name: str, rule: GroupRule) -> Iterator[tuple[tuple[str, ...], str, str]]:
    """Each with the keys that lead to it in the rule, and its table."""
    yield from ((("match", column), name, column) for column in rule.match)
    yield from ((("hidden",), name, column) for column in rule.hidden)
    yield from ((("columns",), name, column) for column in rule.columns or ())
    if via := rule.via:
        yield ("via", "column"), name, via.column
        yield ("via", "key"), via.table, via.key
        yield from ((("via", "match", column), via.table, column) for column in via.match)


def _mistake(survey: Survey, table: Surveyed, path: str, *, may_be_inside: bool) -> str | None:
    known = [column.name for column in table.columns]
    if path in known or path in table.forbidden:
        return None
    may_be_undeclared = table.is_schemaless or (may_be_inside and path.partition(".")[0] in known)
    if may_be_undeclared and survey.has_field(table.name, path) is not False:
        return None
    close = difflib.get_close_matches(path, known, n=1)
    return f"`{table.name}` has no column `{path}`" + (f". Did you mean `{close[0]}`?" if close else "")
