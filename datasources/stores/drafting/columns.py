"""Drafts which of a table's columns are shown, and which of its rows count as deleted."""

import re
from collections.abc import Collection

from datasources.stores.drafting.deletions import not_deleted
from datasources.stores.drafting.draft import Draft, Topic
from datasources.stores.policy import TableRule
from datasources.stores.protocol import JSON_TYPES
from datasources.stores.survey import names
from datasources.stores.survey.contents import Path
from datasources.stores.survey.paths import identifier, type_of
from datasources.stores.survey.protocol import Surveyed
from datasources.stores.survey.secrets import secrets_in
from datasources.stores.survey.tenancy import Tenancy

#: A path deeper than this is hidden by its ancestor.
MAX_HIDDEN_DEPTH = 4
_CODES = re.compile(
    r"\b(status|state|kind|type|role|reason|method|interval|priority|level|stage|category|tier|plan)$"
)


class ColumnDrafter:
    def __init__(self, draft: Draft, tenancy: Tenancy) -> None:
        self._draft, self._tenancy, self._reader = draft, tenancy, tenancy.reader

    def narrowed(self, table: Surveyed, rule: TableRule) -> TableRule:
        """Raises QueryFailed if the table is too slow to sample."""
        keys = {path.via.column for path in self._tenancy.paths.of(table.name)} | {
            way.column for way in rule.ways
        }
        if identifier(table) in ("id", "_id"):
            keys.add(identifier(table) or "")
        unseen = self._unseen(table, rule, keys)
        changes: dict[str, object] = {"where": not_deleted(table, self._reader.survey, self._draft)}
        if why := self._why_few_columns(table, rule):
            plain = [
                name
                for name in self._plain_columns(table, rule)
                if not any(_overlap(name, each) for each in unseen)
            ]
            changes["columns"] = tuple(plain) or (
                rule.ways[0].column if rule.ways else table.columns[0].name,
            )
            self._draft.note(table.name, f"Only plain columns, since {why}.", Topic.FEW_COLUMNS)
        elif unseen:
            changes["hidden"] = tuple(unseen)
            reasons = {why: [path for path in unseen if unseen[path] == why] for why in unseen.values()}
            for why, paths in reasons.items():
                self._draft.note(table.name, f"Hidden, as {why}: {', '.join(paths)}.")
            self._draft.subjects[Topic.HIDDEN].append(table.name)
        narrowed = rule.model_copy(update=changes)
        codes = (
            each.name
            for each in table.columns
            if "int" in each.type and _CODES.search(names.phrase(each.name))
        )
        self._draft.subjects[Topic.LABELS] += [
            f"{table.name}.{name}" for name in codes if narrowed.shows(name)
        ]
        return narrowed

    def _unseen(self, table: Surveyed, rule: TableRule, keys: Collection[str]) -> dict[str, str]:
        contents = self._reader.contents(table.name)
        unseen = dict.fromkeys(table.forbidden, "the role may not read it")
        unseen |= dict.fromkeys(rule.hidden, "it is made from a hidden column")
        for path, why in secrets_in(table, contents, keys).items():
            unseen.setdefault(self._hideable(table, path), f"it looks like a secret ({why})")
        own = {way.column for way in rule.ways} | {self._tenancy.own_column(table.name)}
        others = {*self._tenancy.references(table.name), self._tenancy.own_list(table.name)} - own
        for column in table.columns:
            name = column.name
            is_unsampled = column.type in JSON_TYPES and not contents.has_values_in(name)
            if name in others or name in (way.tenant_list for way in rule.ways):
                unseen[name] = "it names other tenants"
            elif names.is_vendors(name):
                unseen[name] = "it looks like your own staff's"
            elif name in table.zoneless and not self._draft.timestamps:
                unseen[name] = "its time zone is unknown"
            elif is_unsampled and (not contents.rows or table.name in self._reader.sampled_for_secrets):
                unseen[name] = "no value of this JSON could be checked"
        for path in contents.values:
            if len(path) > 1 and names.is_vendors(" ".join(path[-2:])):
                unseen.setdefault(self._hideable(table, path), "it looks like your own staff's")
        return {
            path: why
            for path, why in unseen.items()
            if not any(path.startswith(f"{other}.") for other in unseen)
        }

    def _hideable(self, table: Surveyed, path: Path) -> str:
        """Where only some rows were seen, other rows may keep other secrets beside this one."""
        can_be_named = all(re.fullmatch(r"[^\W\d]\w{0,19}(-\w{1,19})*", key) for key in path[1:])
        holds_keys = not table.vectors and (table.is_schemaless or type_of(table, path[0]) in JSON_TYPES)
        is_all_seen = table.name not in self._reader.sampled_for_secrets
        # PostgreSQL can't take a key out of `json` that has a U+0000 anywhere.
        values = self._reader.contents(table.name).values
        has_nul = type_of(table, path[0]) == "json" and any(
            "\0" in str(value) for each in values if each[0] == path[0] for value in values[each]
        )
        is_exact = (
            can_be_named and holds_keys and is_all_seen and not has_nul and len(path) <= MAX_HIDDEN_DEPTH
        )
        return ".".join(path) if is_exact else path[0]

    def _why_few_columns(self, table: Surveyed, rule: TableRule) -> str:
        if table.name == self._tenancy.table:
            return "a vendor keeps its own notes on tenants here"
        if self._tenancy.is_people(table.name):
            return "it holds people's sign-ins"
        if names.is_platforms(table.name):
            return "it looks like the vendor's own record of a tenant"
        if (
            rule.tenant
            and not table.view
            and not table.vectors
            and self._has_one_row_per_tenant(table, rule.tenant)
        ):
            return "it has one row for each tenant, as a vendor's own records do"
        return ""

    def _has_one_row_per_tenant(self, table: Surveyed, column: str) -> bool:
        if (column,) in table.unique:
            return True
        rows = [] if table.unreadable else self._reader.rows(table.name, [column])
        tenants = [tenant for (tenant,) in rows if tenant is not None]
        return len(tenants) == len(set(tenants)) > 1

    def _plain_columns(self, table: Surveyed, rule: TableRule) -> list[str]:
        keys = {identifier(table), rule.tenant, *table.vectors}
        flat = (each for each in table.columns if each.type not in JSON_TYPES and each.type != "object")
        return [each.name for each in flat if each.name in keys or names.is_plain(each.name)]


def _overlap(first: str, second: str) -> bool:
    return f"{first}.".startswith(f"{second}.") or second.startswith(f"{first}.")
