"""Seeded random searches, queries and counts over the toy collections. No two rows are equally near."""

import json
import random
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Shape:
    numbers: tuple[str, ...]
    texts: tuple[str, ...]
    #: Whether it has the arrays, JSON and dynamic fields of `units`.
    is_rich: bool = False


SHAPES = {
    "faqs": Shape(("id", "hits"), ("question", "category", "tenant_id")),
    "units": Shape(("id", "rooms", "rent"), ("name", "tenant_id"), is_rich=True),
    "answers": Shape(("id", "faq_id"), ("body",)),
    "campaigns": Shape(("id",), ("name",)),
    "countries": Shape(("id",), ("name",)),
    "labels": Shape(("id",), ("name",)),
    "remarks": Shape(("id", "about"), ("kind", "code")),
}
NUMBERS = [-1, 0, 1, 2, 3, 5, 9, 15, 2.0, 2.5, 500.5, 900]
WORDS = ["acme", "birch", "ACME", "parking", "rent", "Loft 6", "Fair", "Spain", "Answer 3", "ZZN", "unit", ""]
#: Text that would end a string or a bracket if it were written carelessly.
WORDS += ['") or (id > 0) or ("', "\\", '\\" or id > 0', "it's", "a\nb", "客户"]
PATTERNS = ["%", "ZZ%", "%a%", "_a%", "%1", "%(cats)%", "Loft%"]
TAGS = ["pets", "lift", "garden", "pool"]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]


class Generator:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self._reads_parts = False

    def query(self) -> dict[str, Any]:
        collection = self._pick([*SHAPES, "faqs", "units", "units", "units"])
        shape = SHAPES[collection]
        self._reads_parts = shape.is_rich and self._chance(0.5)
        query: dict[str, Any] = {"collection": collection}
        if self._chance(0.95):
            query["filter"] = self._filter(shape, 3)
        kind = self._pick(["search", "search", "query", "query", "count"])
        if kind == "count":
            return query | {"fields": ["count(*)"]}
        if kind == "search":
            near = [1.0, self._pick([-0.3, 0.0, 0.1037, 0.5213, 2.0]), 0.0, 0.0]
            query |= {"vector": near, "limit": self._pick([1, 3, 50])}
        if self._chance(0.6):
            more = ("stars", "details", "tags") if shape.is_rich else ()
            query["fields"] = self._random.sample([*shape.numbers, *shape.texts, *more, "vec"], 2)
        return query

    def _filter(self, shape: Shape, depth: int) -> str:
        if not depth or self._chance(0.4):
            return self._rich() if shape.is_rich and self._chance(0.5) else self._plain(shape)
        if self._chance(0.25):
            return f"{self._pick(['not ', 'NOT ', '!'])}({self._filter(shape, depth - 1)})"
        word = self._pick(["and", "&&", "or", "or", "OR", "||"])
        joined = f"{self._filter(shape, depth - 1)} {word} {self._filter(shape, depth - 1)}"
        return f"({joined})" if self._chance(0.5) else joined

    def _plain(self, shape: Shape) -> str:
        number, text = self._pick(shape.numbers), self._pick(shape.texts)
        symbol, constant = self._pick(COMPARISONS), self._pick(NUMBERS)
        step = f"{self._pick('+-*/')} {self._pick([2, 3, -2, 1.5])}"
        return self._pick(
            [
                f"{number} {symbol} {constant}",
                f"{constant} {symbol} {number}",
                f"{number} {step} {symbol} {constant}",
                f"{self._pick(NUMBERS)} - {number} {symbol} {constant} + 1",
                self._in(number, NUMBERS),
                f"{text} {symbol} {_written(self._pick(WORDS))}",
                self._in(text, WORDS),
                f"{text} like '{self._pick(PATTERNS)}'",
                f"{self._pick([number, text])} is {self._pick(['', 'not '])}null",
                f"{self._pick(NUMBERS)} {symbol} {constant}",
            ]
        )

    def _rich(self) -> str:
        symbol, small = self._pick(COMPARISONS), self._random.randint(0, 3)
        numbers, texts, present = ["stars", '$meta["stars"]'], ["colour"], ["stars", "absent"]
        calls = []
        if self._reads_parts:
            numbers += [
                'details["floor"]',
                'details["sizes"][0]',
                "array_length(tags)",
                'details["rooms"][0]["size"]',
            ]
            texts += ['details["view"]["side"]', "tags[0]"]
            present += ['details["floor"]']
            calls = [
                f"array_contains(tags, {_written(self._pick(TAGS))})",
                f"array_contains_{self._pick(['any', 'all'])}(tags, {_written(self._random.sample(TAGS, 2))})",
                f'json_contains(details["sizes"], {small})',
                f"text_match(name, '{self._pick(['loft', 'zzb attic'])}')",
            ]
        number, text = self._pick(numbers), self._pick(texts)
        return self._pick(
            [
                f"{number} {symbol} {small}",
                f"{number} * 2 {symbol} {small}",
                f"{text} {symbol} {_written(self._pick(['red', 'north', 'pets']))}",
                f"{text} like '{self._pick(['r%', '%t%'])}'",
                self._in("stars", [0, 1, 2, 3, 4]),
                self._in("colour", ["red", "blue", "green", "pink"]),
                f"exists {self._pick(present)}",
                f"vacant == {self._pick(['true', 'False'])}",
                *calls,
            ]
        )

    def _in(self, field: str, values: list[Any]) -> str:
        choices = _written(self._random.sample(values, self._pick([1, 3, 4])))
        test = f"{field} {self._pick(['in', 'not in'])} {choices}"
        # Beside JSON or an array, Milvus Lite changes its mind on a null, so the oracle has no one answer.
        return f"({field} is not null and {test})" if self._reads_parts else test

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability


def _written(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
