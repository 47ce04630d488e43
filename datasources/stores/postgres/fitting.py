"""What is particular to PostgreSQL in holding a policy against its catalog."""

import re
from dataclasses import replace

from datasources.stores.policy import Policy, Via, Way, Where
from datasources.stores.postgres.catalog import Attribute, Catalog, Relation
from datasources.stores.postgres.conditions import write_condition
from datasources.stores.postgres.fences import ROW
from datasources.stores.sql.fitting import Fitting

#: PostgreSQL would read these zones' names as abbreviations, which have no summer time.
_NOT_AS_ABBREVIATIONS = {
    "CET": "Europe/Brussels",
    "MET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "WET": "Europe/Lisbon",
}


class PostgresFitting(Fitting[Catalog, Relation]):
    def may_fail(self, where: Where, relation: Relation, catalog: Catalog) -> bool:
        return write_condition(where, relation, ROW, catalog).may_fail

    def way_fault(self, way: Way, relation: Relation) -> str | None:
        if way.tenant_list and not re.match("_|jsonb$", relation.attributes[way.tenant_list].base_type):
            return f"`{way.tenant_list}` is neither an array nor jsonb"
        return None

    def is_symmetric(self, via: Via, relation: Relation, parent: Relation) -> bool:
        column, key = relation.attributes[via.column], parent.attributes[via.key]
        are_alike = column.plain and key.plain and column.base_type == key.base_type
        return relation.stored and parent.stored and are_alike

    def with_policy(self, relation: Relation, policy: Policy) -> Relation:
        relation = super().with_policy(relation, policy)
        attributes = {name: _as_read(attribute) for name, attribute in relation.attributes.items()}
        may_fail = any(each.shown and each.hidden_keys and not each.plain for each in attributes.values())
        return replace(relation, attributes=attributes, stored=relation.stored and not may_fail)

    def narrowed(self, whole: Catalog, policy: Policy) -> Catalog:
        catalog = super().narrowed(whole, policy)
        # A cast to an enum would list its labels.
        unseen = _enums_in(whole) - _enums_in(catalog)
        types = frozenset(each for each in whole.routines.types if each[1].removeprefix("_") not in unseen)
        return replace(catalog, routines=replace(whole.routines, types=types))


def _as_read(attribute: Attribute) -> Attribute:
    zone = attribute.stored_zone
    # Reading `json` as `jsonb` fails on U+0000.
    may_fail = attribute.hidden_keys and attribute.base_type == "json"
    return replace(
        attribute,
        stored_zone=_NOT_AS_ABBREVIATIONS.get(zone or "", zone),
        plain=attribute.plain and not may_fail,
    )


def _enums_in(catalog: Catalog) -> set[str]:
    shown = (each for relation in catalog.relations.values() for each in relation.visible if each.choices)
    return {each.type.removesuffix("[]").rpartition(".")[2].strip('"') for each in shown}


FITTING = PostgresFitting()
