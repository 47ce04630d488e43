"""A group's catalog: the tenant's, with fewer tables, columns and rows. The same guard then reads it."""

from dataclasses import replace

from datasources.stores.policy import Policy
from datasources.stores.postgres.catalog import Catalog, Relation
from datasources.stores.postgres.fitting import condition_fault, hiding_fault, with_policy
from datasources.stores.postgres.shortcuts import shortened
from datasources.stores.visibility import Condition, HasParent, Matches, Passes, parts_of, visible_rows


def narrowed_catalog(whole: Catalog, policy: Policy) -> Catalog:
    """`policy` is narrowed to the group. A table whose rule no longer fits the schema can't be queried."""
    catalog = replace(whole, relations={}, faults={}, tenants_relations=whole.relations, conditions={})
    for label, rule in (policy.group or {}).items():
        if not (relation := whole.relations.get(label)):
            catalog.faults[label] = whole.faults.get(label, "there is no such table or view")
            continue
        rows = visible_rows(policy, label, relation.rule)
        relation = with_policy(replace(relation, rule=rule.applied_to(relation.rule), rows=rows), policy)
        if fault := hiding_fault(relation) or _fault(rows, relation, catalog):
            catalog.faults[label] = fault
        else:
            catalog.relations[label] = replace(relation, rows=shortened(rows, relation, catalog))
    # A cast to an enum would list its labels.
    unseen = _enums_in(whole) - _enums_in(catalog)
    types = frozenset(each for each in whole.routines.types if each[1].removeprefix("_") not in unseen)
    return replace(catalog, routines=replace(whole.routines, types=types))


def _enums_in(catalog: Catalog) -> set[str]:
    shown = (each for relation in catalog.relations.values() for each in relation.visible if each.choices)
    return {each.type.removesuffix("[]").rpartition(".")[2].strip('"') for each in shown}


def _fault(rows: Condition, relation: Relation, catalog: Catalog) -> str | None:
    for part in parts_of(rows):
        fault = None
        match part:
            case Matches(column) if column not in relation.attributes:
                fault = f"`{relation.label}` has no column `{column}`"
            case Passes(where):
                fault = condition_fault(relation, [where], catalog)
            case HasParent(via, parents_rows):
                parent = catalog.as_a_parent(via.table)
                if not (parent and via.key in parent.attributes and via.column in relation.attributes):
                    fault = f"`{relation.label}.{via.column}` can't be joined to `{via.table}.{via.key}`"
                else:
                    fault = _fault(parents_rows, parent, catalog)
        if fault:
            return fault
    return None
