"""MongoDB's bench."""

import json
import random
import re
from collections.abc import Iterator
from typing import Any

from pymongo.database import Database

from datasources.stores.mongo.source import MongoStore
from datasources.stores.mongo.survey import MongoSurvey
from datasources.stores.policy import Policy
from datasources.stores.protocol import Store
from tests.support import toy_mongo
from tests.support.group_benches.members import STRAYING, AsMember, Trials, links_in, rule_of, ties_of
from tests.support.random_queries import mongo
from tests.support.toy_groups import Comparison, Member, ToyTable, without

_MONGO_LINKS = """
conversations.contact_id contacts._id
messages.conversation_id conversations._id
ratings.message_id messages._id
"""
_MONGO_COMPARABLE = {
    "conversations": ["_id", "contact_id", "channel", "response_s", "tags", "country"],
    "slow_conversations": ["_id", "channel", "response_s"],
    "contacts": ["_id", "stage", "national_id", "profile.age"],
    "messages": ["conversation_id", "role", "tokens", "faq"],
    "ratings": ["message_id", "stars"],
    "sites": ["_id", "name", "parent"],
    "campaigns": ["_id", "spend"],
    "invoices": ["_id", "lines.price"],
    "countries": ["_id", "name"],
    "tasks": ["_id", "hours"],
    "remarks": ["about", "kind", "flags"],
    "labels": ["_id", "rank"],
    "label_uses": ["_id", "label"],
    "seats": ["person", "left"],
    "people": ["_id", "name", "prefs.size"],
    "teams": ["_id", "members.person"],
    "badges": ["_id", "person"],
    "visits": ["_id", "ref"],
    "visit_notes": ["_id", "visit"],
}
_MONGO_INNER_KEYS = {
    "contacts": ["profile.age"],
    "invoices": ["lines.price"],
    "people": ["prefs.size"],
    "teams": ["members.person"],
}
#: These read stored values through an index, before a field could be removed.
_NOT_BESIDE_HIDDEN_FIELDS = r"(\$text|\$geoNear|\$graphLookup) is not available|That `foreignField`"


class _TrappedPipelines(mongo.Generator):
    def __init__(self, seed: int, member: Member, tenant: int) -> None:
        super().__init__(seed, tenant)
        self._member = member

    def _expression(self, shape: mongo.Shape) -> Any:
        names = [name for name, each in mongo.SHAPES.items() if each is shape]
        column = self._pick(shape.numbers)
        if len(names) == 1 and self._chance(0.25) and (outside := self._member.outside(names[0], column)):
            return {"$divide": [2, {"$subtract": [f"${column}", outside[0]]}]}
        return super()._expression(shape)


class MongoBench:
    needed: tuple[str, ...] = ("_id",)

    def __init__(self, url: str, shared: Database[Any], copy: Database[Any], tenant: int | None) -> None:
        """`copy` is an empty database. Without a tenant, there is an `owner`."""
        self._tenant, self._copy = tenant, copy
        self.key = toy_mongo.KEYS[tenant]["$oid"] if tenant else None
        self.policy = toy_mongo.toy_policy() if tenant else Policy(owner="acme")
        self.store: Store = MongoStore(url, self.policy)
        self.ties = ties_of(MongoSurvey(url, self.policy), self.policy)
        toy_mongo.load_toy(copy, tenant, with_all_rules=True)
        self._shown = {name: list(copy[name].find()) for name in mongo.SHAPES}
        copy.drop_collection("slow_conversations")
        self.toy = {name: self._table(name, shared) for name in mongo.SHAPES}
        self._copied = {name: found for name, found in self._shown.items() if name != "slow_conversations"}

    def _table(self, name: str, shared: Database[Any]) -> ToyTable:
        ids, is_view = [each["_id"] for each in self._shown[name]], name == "slow_conversations"
        columns = self._columns(name)
        return ToyTable(
            rule_of(self.policy, name),
            list(shared[name].find({"_id": {"$in": ids}})),
            columns,
            _MONGO_COMPARABLE[name],
            _MONGO_INNER_KEYS.get(name, []),
            links_in(_MONGO_LINKS, name),
            {"conversations": self._columns("conversations")} if is_view else {},
        )

    def _columns(self, name: str) -> list[str]:
        return list(dict.fromkeys(column for each in self._shown[name] for column in each))

    def written(self, where: Comparison) -> Any:
        filter = {where.column: {{">": "$gt", "<=": "$lte", "=": "$eq"}[where.symbol]: where.value}}
        return json.dumps(filter) if where.symbol == ">" else filter

    def trials(self, member: Member, store: Store, seed: int) -> Trials:
        for name in member.rules:
            self._fill(name, member)
        asking: Any = AsMember(store, member)
        key = toy_mongo.KEYS.get(self._tenant or 0)
        for query in self._queries(member, seed):
            difference = toy_mongo.difference(asking, self._copy, query, key)
            read = _collections_in(query)
            if not read <= member.rules.keys():
                yield asking.verdict(query, difference, f"no collection|{_NOT_BESIDE_HIDDEN_FIELDS}")
                continue
            hides = any(member.rules[name].keys() & {"hidden", "columns"} for name in read)
            yield asking.verdict(
                query, None if hides and asking.was_refused(_NOT_BESIDE_HIDDEN_FIELDS) else difference
            )

    def _fill(self, name: str, member: Member) -> None:
        ids = [row["_id"] for row in member.rows(name)]
        hidden = [*(set(self.toy[name].columns) - set(member.columns(name))), *member.hidden_keys(name)]
        documents = [without(each, hidden) for each in self._shown[name] if each["_id"] in ids]
        if documents != self._copied.get(name):
            self._copy[name].delete_many({})
            if documents:
                self._copy[name].insert_many(documents)
            self._copied[name] = documents

    def _queries(self, member: Member, seed: int) -> Iterator[dict[str, Any]]:
        yield from ({"collection": name, "pipeline": []} for name in member.rules)
        generator, chance = _TrappedPipelines(seed, member, self._tenant or 2), random.Random(seed)
        while True:
            query = generator.query()
            if _collections_in(query) <= member.rules.keys() or chance.random() < STRAYING:
                yield query


def _collections_in(query: dict[str, Any]) -> set[str]:
    return set(re.findall(r'"(?:collection|from|coll|\$unionWith)": "(\w+)"', json.dumps(query)))
