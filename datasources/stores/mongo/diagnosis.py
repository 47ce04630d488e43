"""What `descant doctor` says about a MongoDB source."""

from collections.abc import Iterator
from typing import Any

from pymongo.database import Database

from datasources.stores.policy import Policy, TableRule
from datasources.stores.protocol import Finding

#: Documents looked at for each field, so that a huge collection can't stall the check.
LOOKED_AT = 10_000
_WRITES = {"insert", "update", "remove", "dropCollection", "dropDatabase", "anyAction"}


def collections_in(database: Database[dict[str, Any]]) -> list[str]:
    names = database.list_collection_names(authorizedCollections=True)
    return sorted(name for name in names if not name.startswith("system."))


def diagnose(database: Database[dict[str, Any]], policy: Policy) -> list[Finding]:
    existing = collections_in(database)
    mismatches = [
        finding
        for name, rule in policy.tables.items()
        for finding in (
            _check_fields(database, name, rule)
            if name in existing
            else [Finding("problem", f"There is no collection `{name}`.")]
        )
    ]
    return [*(mismatches or [Finding("ok", "The policy matches the collections.")]), _check_rights(database)]


def _check_fields(database: Database[dict[str, Any]], name: str, rule: TableRule) -> Iterator[Finding]:
    def some_document_has(collection: str, field: str) -> bool:
        pipeline: list[dict[str, Any]] = [
            {"$limit": LOOKED_AT},
            {"$match": {field: {"$exists": True}}},
            {"$limit": 1},
        ]
        return bool(list(database[collection].aggregate(pipeline))) or not database[collection].find_one()

    owning = (
        [(name, rule.via.column), (rule.via.table, rule.via.key)]
        if rule.via
        else [(name, rule.tenant or rule.tenant_list)]
    )
    for collection, field in owning:
        if field and not some_document_has(collection, field):
            yield Finding(
                "problem",
                f"No document of `{collection}` has `{field}`, so `{name}` is empty for every tenant.",
            )
    for field in rule.hidden:
        if not some_document_has(name, field):
            yield Finding(
                "warning", f"No document of `{name}` has the hidden field `{field}`. Is it spelt right?"
            )
    if rule.tenant_list and rule.tenant_list not in rule.hidden:
        yield Finding("warning", f"`{name}.{rule.tenant_list}` names other tenants. Add it to `hidden`.")


def _check_rights(database: Database[dict[str, Any]]) -> Finding:
    advice = "The guard refuses writes, but a user with only the `read` role would be a second defence."
    status = database.command("connectionStatus", showPrivileges=True)["authInfo"]
    if not status["authenticatedUsers"]:
        return Finding("warning", f"The connection has no user, so it can write. {advice}")
    for privilege in status["authenticatedUserPrivileges"]:
        if _WRITES & set(privilege["actions"]) and privilege["resource"].get("db", "") in ("", database.name):
            return Finding("warning", f"The credentials can write. {advice}")
    return Finding("ok", "The credentials are read-only.")
