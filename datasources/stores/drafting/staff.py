"""Finds what a vendor's own staff have written about tenants, in tables whose names don't say so."""

from datasources.stores.drafting.draft import Draft
from datasources.stores.policy import Via
from datasources.stores.survey import names
from datasources.stores.survey.owners import Owners
from datasources.stores.survey.tenancy import Tenancy
from datasources.stores.visibility import HasParent, visible_rows


class Staff:
    def __init__(self, draft: Draft, tenancy: Tenancy, owners: Owners) -> None:
        self._draft, self._tenancy, self._owners = draft, tenancy, owners
        self._reader, self._paths = tenancy.reader, tenancy.paths

    def column_of(self, table: str) -> str | None:
        """One that names a member of staff in every row."""
        paths = self._paths.of(table)
        return next((each.via.column for each in paths if not each.when and self._all(table, each.via)), None)

    def _all(self, table: str, via: Via) -> bool:
        if not (staff := self._keys(via)):
            return False
        keys = {key for (key,) in self._reader.rows(table, [via.column])}
        return keys <= staff if keys else via.column in self._reader.tables[table].required

    def _keys(self, via: Via) -> set[str]:
        """Of those whom their table's name or a flag calls staff, and who belong to no tenant."""
        parent, survey = self._reader.tables[via.table], self._reader.survey
        flags = [name for name, type in parent.types.items() if "bool" in type and names.marks_staff(name)]
        if parent.unreadable or parent.name == self._tenancy.table:
            return set()
        if names.is_staff(parent.name):
            rows = self._reader.rows(parent.name, [via.key])
        elif self._tenancy.is_people(parent.name):
            flagged = ([survey.equals(flag, True)] for flag in flags)
            rows = [row for where in flagged for row in self._reader.rows(parent.name, [via.key], where)]
        else:
            return set()
        keys = {key for (key,) in rows if isinstance(key, str)}
        policy = self._draft.policy
        conditions = (
            [visible_rows(policy, parent.name)]
            if parent.name in policy.tables
            else [
                HasParent(path.via, visible_rows(policy, path.via.table))
                for path in self._paths.of(parent.name)
                if path.via.table in policy.tables
            ]
        )
        owners = [self._owners.of(parent.name, via.key, keys, condition) for condition in conditions]
        return {key for key in keys if not any(each.get(key) for each in owners)}
