"""Holds a policy against a catalog: what each column becomes, and which rules can't be followed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Generic

from datasources.stores.errors import Refused
from datasources.stores.policy import LOCAL, Policy, Via, Way, Where
from datasources.stores.protocol import JSON_TYPES
from datasources.stores.sql.catalog import A, C, R
from datasources.stores.sql.shortcuts import Shortcuts
from datasources.stores.visibility import Condition, HasParent, Matches, Passes, parts_of, visible_rows

MAX_KEY_DEPTH = 5
_MISSING = "there is no such table or view"


class Fitting(ABC, Generic[C, R]):
    """A fault is a sentence for the operator, without its full stop."""

    @abstractmethod
    def may_fail(self, where: Where, relation: R, catalog: C) -> bool:
        """Whether some row could make the condition raise an error. Raises Refused if it can't be used."""

    @abstractmethod
    def way_fault(self, way: Way, relation: R) -> str | None:
        """Why the column that the way starts from, which exists, can't serve it."""

    @abstractmethod
    def is_symmetric(self, via: Via, relation: R, parent: R) -> bool:
        """Whether two rows that are joined in one direction are sure to be joined in the other."""

    def with_policy(self, relation: R, policy: Policy) -> R:
        rule, admitted = relation.rule, policy.admitted(relation.label)
        paths = [relation.path_of(name) for name in rule.hidden]

        def fitted(attribute: A) -> A:
            name = attribute.name
            is_listed = all(names is None or name in names for names in (rule.columns, admitted))
            zone = rule.timestamps.get(name, policy.timestamps) if attribute.is_zoneless else None
            return replace(
                attribute,
                shown=is_listed and (name,) not in paths,
                hidden_keys=tuple(path[1:] for path in paths if path[0] == name and path[1:]),
                stored_zone=None if zone == LOCAL else zone,
                has_unknown_zone=attribute.is_zoneless and not zone,
            )

        return replace(
            relation, attributes={name: fitted(each) for name, each in relation.attributes.items()}
        )

    def without_faults(self, catalog: C, policy: Policy) -> C:
        """Moves each table whose rule can't be followed from `relations` to `faults`."""
        relations = catalog.relations
        labels = {*relations, *policy.tables}
        faults = {label: fault for label in labels if (fault := self._fault(label, catalog))}
        for label, rule in policy.tables.items() if policy.owner else ():
            # Under a misspelt table name, what was meant to be hidden could be anywhere.
            if (rule.hidden or rule.columns or rule.where) and label not in relations:
                faults = dict.fromkeys(relations, f"`{label}` has a rule but does not exist") | faults
        sound = {label: relation for label, relation in relations.items() if label not in faults}
        return replace(catalog, relations=sound, faults=faults)

    def narrowed(self, whole: C, policy: Policy) -> C:
        """A group's catalog: the tenant's, with fewer tables, columns and rows. The same guard then reads it."""
        catalog = replace(whole, relations={}, faults={}, tenants_relations=whole.relations, conditions={})
        shortcuts = Shortcuts(catalog, self.is_symmetric, self.may_fail)
        for label, rule in (policy.group or {}).items():
            if not (relation := whole.relations.get(label)):
                catalog.faults[label] = whole.faults.get(label, _MISSING)
                continue
            rows = visible_rows(policy, label, relation.rule)
            relation = self.with_policy(replace(relation, rule=rule.applied_to(relation.rule)), policy)
            if fault := self.hiding_fault(relation) or self._rows_fault(rows, relation, catalog):
                catalog.faults[label] = fault
            else:
                catalog.relations[label] = replace(relation, rows=shortcuts.shortened(rows, relation))
        return catalog

    def condition_fault(self, relation: R, conditions: Iterable[Where], catalog: C) -> str | None:
        for where in conditions:
            try:
                self.may_fail(where, relation, catalog)
            except Refused as refusal:
                return f"its `where` can't be used. {str(refusal).removesuffix('.')}"
        return None

    def hiding_fault(self, relation: R) -> str | None:
        attributes = relation.attributes
        for column, *keys in map(relation.path_of, relation.rule.hidden):
            if column not in attributes:
                return f"it has no column `{column}`"
            if keys and attributes[column].base_type not in JSON_TYPES:
                return f"`{column}` is not JSON, so no key inside it can be hidden"
            if len(keys) > MAX_KEY_DEPTH:
                return (
                    f"a hidden key lies more than {MAX_KEY_DEPTH} levels deep in `{column}`. Hide its parent"
                )
        return None

    def _fault(self, label: str, catalog: C) -> str | None:
        if not (relation := catalog.relations.get(label)):
            return _MISSING
        for way in relation.rule.ways:
            if way.column not in relation.attributes:
                return f"it has no column `{way.column}`"
            if fault := self.way_fault(way, relation):
                return fault
            if way.via and self._fault(way.via.table, catalog):
                return f"its path to the tenant runs through `{way.via.table}`, which is at fault"
            if way.via and way.via.key not in catalog.relations[way.via.table].attributes:
                return f"`{way.via.table}` has no column `{way.via.key}`"
        conditions = relation.rule.conditions.values()
        return self.hiding_fault(relation) or self.condition_fault(relation, conditions, catalog)

    def _rows_fault(self, rows: Condition, relation: R, catalog: C) -> str | None:
        for part in parts_of(rows):
            fault = None
            match part:
                case Matches(column) if column not in relation.attributes:
                    fault = f"`{relation.label}` has no column `{column}`"
                case Passes(where):
                    fault = self.condition_fault(relation, [where], catalog)
                case HasParent(via, parents_rows):
                    parent = catalog.as_a_parent(via.table)
                    if not (parent and via.key in parent.attributes and via.column in relation.attributes):
                        fault = f"`{relation.label}.{via.column}` can't be joined to `{via.table}.{via.key}`"
                    else:
                        fault = self._rows_fault(parents_rows, parent, catalog)
            if fault:
                return fault
        return None
