"""Seeded random pipelines over the toy database. Each has one right answer: no ties, no sampling."""

import random
from dataclasses import dataclass
from typing import Any

from tests.support.toy_mongo import KEYS

Stage = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    numbers: tuple[str, ...]
    texts: tuple[str, ...]
    #: Hidden fields, their parents and whatever decides the tenant.
    sensitive: tuple[str, ...]
    #: Digits in the first tenant's documents, and words in the others'.
    convertible: str = "missing"


_CONVERSATION = Shape(("response_s",), ("channel", "subject", "country"), ("tenant_id",), "ref")
SHAPES = {
    "conversations": _CONVERSATION,
    "slow_conversations": _CONVERSATION,
    "contacts": Shape(("profile.age",), ("name", "stage"), ("national_id", "profile.pin", "profile")),
    "messages": Shape(("tokens",), ("role", "faq"), ("conversation_id",), "code"),
    "ratings": Shape(("stars", "_id"), ("code",), ("message_id",), "code"),
    "sites": Shape(("_id", "parent"), ("name",), ("tenant_id",)),
    "campaigns": Shape(("spend", "_id"), ("name",), ("tenant_ids", "tenant_ids.0")),
    "invoices": Shape(("_id",), ("ref",), ("org.id", "lines.cost", "lines.0.cost", "lines"), "ref"),
    "countries": Shape(("missing",), ("name", "_id"), ("tenant_id",)),
    "tasks": Shape(("hours", "_id"), ("ref",), ("tenant_id", "deleted_at"), "ref"),
    "remarks": Shape(("about", "flags"), ("kind",), ("tenant_id", "about")),
    "labels": Shape(("rank", "_id"), ("ref",), ("org", "org.id"), "ref"),
    "label_uses": Shape(("label", "_id"), ("missing",), ("label",)),
    "seats": Shape(("person", "_id"), ("left",), ("org.$id", "org")),
    "people": Shape(("prefs.size", "_id"), ("name",), ("password", "prefs.token", "prefs")),
    "teams": Shape(("_id",), ("name",), ("tenant_id", "members.person")),
    "badges": Shape(("person", "_id"), ("missing",), ("person",)),
    "visits": Shape(("_id",), ("ref",), ("tenant_text",), "ref"),
    "visit_notes": Shape(("_id",), ("visit",), ("visit",), "visit"),
}
JOINS = [
    ("conversations", "contact_id", "contacts", "_id"),
    ("conversations", "_id", "messages", "conversation_id"),
    ("conversations", "country", "countries", "_id"),
    ("messages", "_id", "ratings", "message_id"),
    ("sites", "parent", "sites", "_id"),
    ("sites", "_id", "campaigns", "_id"),
    ("campaigns", "_id", "invoices", "_id"),
    ("slow_conversations", "channel", "conversations", "channel"),
    ("tasks", "_id", "remarks", "about"),
    ("sites", "_id", "remarks", "about"),
    ("labels", "_id", "label_uses", "label"),
    ("seats", "person", "people", "_id"),
    ("people", "_id", "badges", "person"),
    ("teams", "members.person", "people", "_id"),
    ("visits", "_id", "visit_notes", "_id"),
]
WORDS = ["email", "chat", "lead", "bot", "faq1", "GB", "ZZH", "ZZH-1", "ZZB-ref", "Spring", "7"]


class Generator:
    def __init__(self, seed: int, tenant: int) -> None:
        self._random, self._tenant = random.Random(seed), tenant
        self._pick = self._random.choice
        #: A field that is newer than the policy. The tenant that has it would be refused for naming it.
        self._unseen = ("theirs",) if tenant == 1 else ()

    def query(self) -> dict[str, Any]:
        collection = self._pick(list(SHAPES))
        return {
            "collection": collection,
            "pipeline": self._opening(collection) + self._pipeline(collection, 2),
        }

    def _opening(self, collection: str) -> list[Stage]:
        if collection == "conversations" and self._chance(0.2):
            return [{"$match": {"$text": {"$search": self._pick(["parking", "rent pet"])}}}]
        if collection == "sites" and self._chance(0.3):
            near = {"type": "Point", "coordinates": [self._pick([-1.5, -1.463]), 53.8]}
            return [{"$geoNear": {"near": near, "distanceField": "m", "query": self._plain(SHAPES["sites"])}}]
        return []

    def _pipeline(self, collection: str, depth: int) -> list[Stage]:
        steps = (self._step(collection, depth) for _ in range(self._random.randint(0, 3)))
        return [stage for step in steps for stage in step] + self._ending(collection, depth)

    def _step(self, collection: str, depth: int) -> list[Stage]:
        shape = SHAPES[collection]
        kind = self._pick(["match"] * 3 + ["set", "page"] + ["lookup", "lookup", "graph"] * bool(depth))
        if kind == "match":
            return [{"$match": self._filter(shape, 2)}]
        if kind == "set":
            return [{"$set": {"extra": self._expression(shape)}}]
        if kind == "page":
            return [
                {"$sort": {"_id": self._pick([1, -1])}},
                {self._pick(["$limit", "$skip"]): self._pick([1, 4])},
            ]
        if kind == "graph":
            walk = {
                "startWith": self._pick([1, 2, "$_id"]),
                "connectFromField": "_id",
                "connectToField": "parent",
            }
            restriction = (
                {"restrictSearchWithMatch": self._plain(SHAPES["sites"])} if self._chance(0.5) else {}
            )
            return [
                {"$graphLookup": {"from": "sites", "as": "below"} | walk | restriction},
                {"$set": {"below": {"$sortArray": {"input": "$below", "sortBy": {"_id": 1}}}}},
            ]
        return self._lookup(collection, depth)

    def _lookup(self, collection: str, depth: int) -> list[Stage]:
        both_ways = JOINS + [(c, d, a, b) for a, b, c, d in JOINS]
        _, local, other, foreign = self._pick([join for join in both_ways if join[0] == collection])
        inner = self._pipeline(other, depth - 1)
        fields: Stage = {"localField": local, "foreignField": foreign}
        equal: Stage = {"$eq": [f"${foreign}", "$$key"]}
        test = self._pick([equal, {"$and": [equal, self._test(SHAPES[other])]}])
        correlated = {"let": {"key": f"${local}"}, "pipeline": [{"$match": {"$expr": test}}, *inner]}
        form = self._pick([fields, fields | {"pipeline": inner}, correlated, {"pipeline": inner}])
        lookup = {"$lookup": {"from": other, "as": "joined"} | form}
        if self._chance(0.3):  # MongoDB folds these into the lookup.
            unwound: list[Stage] = [{"$unwind": "$joined"}, {"$match": self._plain(SHAPES[other], "joined.")}]
            return [lookup, *unwound, {"$group": {"_id": "$_id", "joined": {"$sum": 1}}}]
        return [lookup, {"$set": {"joined": {"$sortArray": {"input": "$joined", "sortBy": 1}}}}]

    def _ending(self, collection: str, depth: int) -> list[Stage]:
        shape = SHAPES[collection]
        kind = self._pick(["none", "none", "group", "count", "window"] + ["facet", "union"] * bool(depth))
        number = f"${self._pick(shape.numbers)}"
        if kind == "group":
            return [{"$group": {"_id": self._expression(shape), "n": {self._pick(["$sum", "$max"]): number}}}]
        if kind == "count":
            return [{"$count": "n"}]
        if kind == "window":
            return [{"$setWindowFields": {"sortBy": {"_id": 1}, "output": {"total": {"$sum": number}}}}]
        if kind == "facet":
            facets = {name: [*self._step(collection, depth - 1), {"$sort": {"_id": 1}}] for name in "ab"}
            return [{"$facet": facets}]
        if kind == "union":
            other = self._pick(list(SHAPES))
            return [
                {
                    "$unionWith": self._pick(
                        [other, {"coll": other, "pipeline": self._pipeline(other, depth - 1)}]
                    )
                }
            ]
        return []

    def _filter(self, shape: Shape, depth: int) -> Stage:
        if depth and self._chance(0.4):
            return {
                self._pick(["$and", "$or", "$or", "$nor"]): [self._filter(shape, depth - 1) for _ in "ab"]
            }
        return {"$expr": self._test(shape)} if self._chance(0.35) else self._plain(shape)

    def _plain(self, shape: Shape, prefix: str = "") -> Stage:
        number, text = self._pick(shape.numbers), self._pick(shape.texts + shape.sensitive + self._unseen)
        field, condition = self._pick(
            [
                (number, {self._pick(["$gt", "$lte", "$ne"]): self._pick([2, 24, 80])}),
                (text, {self._pick(["$in", "$nin"]): self._random.sample(WORDS, 4)}),
                (text, {"$regex": self._pick(["^ZZ", "a", "e"]), "$nin": [self._pick(WORDS)]}),
                (text, {"$exists": self._chance(0.7)}),
                (
                    self._pick(shape.sensitive),
                    {self._pick(["$eq", "$ne"]): self._pick([*KEYS.values(), None])},
                ),
            ]
        )
        return {prefix + field: condition}

    def _test(self, shape: Shape) -> Stage:
        return {self._pick(["$gt", "$lte", "$ne"]): [self._expression(shape), self._pick([3, 30, "a", None])]}

    def _expression(self, shape: Shape) -> Any:
        field = self._pick(shape.numbers + shape.texts + shape.sensitive + self._unseen).replace(".0", "")
        # Which of its own documents a query fails on depends on the plan, so only the first tenant converts.
        convertible = f"${shape.convertible if self._tenant == 1 else self._pick(shape.numbers)}"
        return self._pick(
            [
                f"${field}",
                f"$$ROOT.{field}",
                {"$type": f"${field}"},
                {"$toInt": convertible},
                {"$getField": field.partition(".")[0]},
                {"$bsonSize": "$$CURRENT"},
            ]
        )

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability
