"""What `descant doctor` says about a MongoDB source."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from datasources.stores.mongo import keys
from datasources.stores.mongo.connection import Documents, collections_in
from datasources.stores.mongo.expressions import WHOLE_DOCUMENT, paths_in
from datasources.stores.mongo.rules import filter_of
from datasources.stores.policy import Policy
from datasources.stores.protocol import Finding
from datasources.stores.shapes import values_at

#: Documents looked at for each field, so that a huge collection can't stall the check.
LOOKED_AT = 10_000
#: Up to this share of a field's values, those of another type are strays and not half of a migration.
STRAYS = 0.1
_WRITES = {"insert", "update", "remove", "dropCollection", "dropDatabase", "anyAction"}


def diagnose(database: Documents, policy: Policy) -> list[Finding]:
    existing = collections_in(database)
    missing = [name for name in policy.tables if name not in existing]
    findings = [
        *(Finding("problem", f"There is no collection `{name}`.") for name in missing),
        *_check_owners(database, policy),
        *_check_conditions(database, policy),
    ]
    matches = not any(finding.level == "problem" for finding in findings)
    ok = [Finding("ok", "The policy matches the collections.")] if matches else []
    return [*ok, *dict.fromkeys(findings), _check_rights(database)]


class _Ids:
    """A sample of the values of a field that tells whose a document is."""

    def __init__(self, database: Documents, collection: str, path: str) -> None:
        self.name = f"`{collection}.{path}`"
        pipeline: list[dict[str, Any]] = [
            {"$limit": LOOKED_AT},
            {"$project": {"_id": 0, "value": f"${path}"}},
        ]
        found = [each.get("value") for each in database[collection].aggregate(pipeline)]
        values = [value for value in values_at(found, []) if value is not None]
        self.is_absent = bool(found) and not values
        self.types = Counter(map(keys.type_name, values))
        #: By type: the other types that its values could be written in.
        self._convertible: dict[str, set[str]] = defaultdict(set)
        for value in filter(keys.is_identifier, values):
            others = keys.in_other_types(value, keys.PLAIN_ORDER)
            self._convertible[keys.type_name(value)].update(map(keys.type_name, others))

    def check_mixture(self) -> Iterator[Finding]:
        for usual, _ in self.types.most_common(1):
            for other in sorted(self._convertible[usual] & self.types.keys()):
                yield Finding(
                    "warning" if self.types[other] <= STRAYS * self.types.total() else "problem",
                    f"{self.name} is {usual} in {self.types[usual]:,} documents and {other} in "
                    f"{self.types[other]:,}. Only one type is matched, so the rest are nobody's. Convert them.",
                )

    def check_against(self, other: "_Ids") -> Iterator[Finding]:
        if self.types and other.types and not (self._can_match(other) or other._can_match(self)):
            mine, theirs = " or ".join(self.types), " or ".join(other.types)
            yield Finding(
                "problem", f"{self.name} is {mine}, which can't match {other.name}, which is {theirs}."
            )

    def _can_match(self, other: "_Ids") -> bool:
        # Any id can be written as text, so whether text matches is for the side with the text to say.
        convertible = set[str]().union(*self._convertible.values()) - {"string"}
        return bool(other.types.keys() & {*self.types, *convertible})


def _check_owners(database: Documents, policy: Policy) -> Iterator[Finding]:
    ids = cache(lambda collection, path: _Ids(database, collection, path))
    tenant_fields = []
    for name, rule in policy.tables.items():
        for way in rule.ways:
            fields = [(name, way.column), *([(way.via.table, way.via.key)] if way.via else [])]
            for collection, path in fields:
                if ids(collection, path).is_absent:
                    effect = f"no tenant owns a document of `{name}` by it"
                    text = f"No document of `{collection}` has `{path}`, so {effect}."
                    yield Finding("warning" if rule.any else "problem", text)
            if not way.where:  # Otherwise the field may hold the keys of several kinds of parent.
                yield from ids(*fields[0]).check_mixture()
            if way.via and not way.where:
                yield from ids(*fields[0]).check_against(ids(*fields[1]))
            elif not way.via and ids(*fields[0]).types:
                tenant_fields.append(ids(*fields[0]))
    for field in tenant_fields[1:]:
        yield from field.check_against(tenant_fields[0])


def _check_conditions(database: Documents, policy: Policy) -> Iterator[Finding]:
    """Only a warning: `deletedAt` is in no document until one is deleted."""
    for (_, name, *_), where in policy.conditions:
        for path in sorted(set(paths_in(filter_of(where))) - {WHOLE_DOCUMENT}):
            having: list[dict[str, Any]] = [{"$limit": LOOKED_AT}, {"$match": {path: {"$exists": True}}}]
            if not list(database[name].aggregate([*having, {"$count": "n"}])) and database[name].find_one():
                text = f"No document of `{name}` that was looked at has `{path}`, which its `where` reads."
                yield Finding("warning", f"{text} Is it spelt right?")


def _check_rights(database: Documents) -> Finding:
    advice = "The guard refuses writes, but a user with only the `read` role would be a second defence."
    reply = database.command(
        "connectionStatus", read_preference=database.read_preference, showPrivileges=True
    )
    status = reply["authInfo"]
    if not status["authenticatedUsers"]:
        return Finding("warning", f"The connection has no user, so it can write. {advice}")
    for privilege in status["authenticatedUserPrivileges"]:
        if _WRITES & set(privilege["actions"]) and privilege["resource"].get("db", "") in ("", database.name):
            return Finding("warning", f"The credentials can write. {advice}")
    return Finding("ok", "The credentials are read-only.")
