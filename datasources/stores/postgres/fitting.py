"""Holds a policy against the catalog: what each column becomes, and which rules can't be followed."""

import re
from collections.abc import Iterable
from dataclasses import replace

from datasources.stores.errors import Refused
from datasources.stores.policy import LOCAL, Policy, Where
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.conditions import write_condition
from datasources.stores.postgres.fences import ROW
from datasources.stores.protocol import JSON_TYPES

MAX_KEY_DEPTH = 5
#: PostgreSQL would read these zones' names as abbreviations, which have no summer time.
_NOT_AS_ABBREVIATIONS = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
}


def with_policy(relation: Relation, policy: Policy) -> Relation:
    rule, admitted = relation.rule, policy.admitted(relation.label)
    paths = [hidden_path(name, relation) for name in rule.hidden]

    def fitted(attribute: Attribute) -> Attribute:
        name = attribute.name
        is_listed = all(names is None or name in names for names in (rule.columns, admitted))
        keys = tuple(path[1:] for path in paths if path[0] == name and path[1:])
        zone = rule.timestamps.get(name, policy.timestamps) if attribute.is_zoneless else None
        return replace(
            attribute,
            shown=is_listed and (name,) not in paths,
            hidden_keys=keys,
            stored_zone=None if zone == LOCAL else _NOT_AS_ABBREVIATIONS.get(zone or "", zone),
            has_unknown_zone=attribute.is_zoneless and not zone,
            # Reading `json` as `jsonb` fails on U+0000.
            plain=attribute.plain and not (keys and attribute.base_type == "json"),
        )

    attributes = {name: fitted(attribute) for name, attribute in relation.attributes.items()}
    may_fail = any(each.shown and each.hidden_keys and not each.plain for each in attributes.values())
    return replace(relation, attributes=attributes, stored=relation.stored and not may_fail)


def hidden_path(name: str, relation: Relation) -> tuple[str, ...]:
    """A column, then any keys inside it. A column's own name may have dots."""
    return (name,) if name in relation.attributes else tuple(name.split("."))


def faults_of(catalog: Catalog, policy: Policy) -> dict[str, str]:
    relations = catalog.relations
    faults = {label: fault for label in {*relations, *policy.tables} if (fault := _fault(label, catalog))}
    if policy.owner:
        # Under a misspelt table name, what was meant to be hidden could be anywhere.
        for label, rule in policy.tables.items():
            if (rule.hidden or rule.columns or rule.where) and label not in relations:
                return dict.fromkeys(relations, f"`{label}` has a rule but does not exist") | faults
    return faults


def condition_fault(relation: Relation, conditions: Iterable[Where], catalog: Catalog) -> str | None:
    for where in conditions:
        try:
            write_condition(where, relation, ROW, catalog)
        except Refused as refusal:
            return f"its `where` can't be used. {str(refusal).removesuffix('.')}"
    return None


def _fault(label: str, catalog: Catalog) -> str | None:
    if not (relation := catalog.relations.get(label)):
        return "there is no such table or view"
    attributes = relation.attributes
    for way in relation.rule.ways:
        if way.column not in attributes:
            return f"it has no column `{way.column}`"
        if way.tenant_list and not re.match("_|jsonb$", attributes[way.tenant_list].base_type):
            return f"`{way.tenant_list}` is neither an array nor jsonb"
        if way.via and _fault(way.via.table, catalog):
            return f"its path to the tenant runs through `{way.via.table}`, which is at fault"
        if way.via and way.via.key not in catalog.relations[way.via.table].attributes:
            return f"`{way.via.table}` has no column `{way.via.key}`"
    return hiding_fault(relation) or condition_fault(relation, relation.rule.conditions.values(), catalog)


def hiding_fault(relation: Relation) -> str | None:
    attributes = relation.attributes
    for column, *keys in (hidden_path(name, relation) for name in relation.rule.hidden):
        if column not in attributes:
            return f"it has no column `{column}`"
        if keys and attributes[column].base_type not in JSON_TYPES:
            return f"`{column}` is not JSON, so no key inside it can be hidden"
        if len(keys) > MAX_KEY_DEPTH:
            return f"a hidden key lies more than {MAX_KEY_DEPTH} levels deep in `{column}`. Hide its parent"
    return None
