"""What an exam's file may say."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from workspace.common.names import Slug
from workspace.common.text import digest

MAX_ITEMS = 5000
MAX_TURNS = 20
MAX_QUERIES = 20


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


Pattern = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_pattern)]


class Part(BaseModel, extra="forbid", frozen=True, coerce_numbers_to_str=True):
    pass


class Query(Part):
    query: Any
    #: These two default to the item's.
    source: str = ""
    tenant: str = ""
    #: Its table in `join`. By default r1 for the first query, and so on.
    id: str = Field("", pattern=r"^(r[1-9][0-9]{0,8})?$")

    @model_validator(mode="before")
    @classmethod
    def _text_alone(cls, data: Any) -> Any:
        return {"query": data} if isinstance(data, str) else data


Queries = Annotated[tuple[Query, ...], BeforeValidator(_listed), Field(max_length=MAX_QUERIES)]


class Reading(Part):
    """One right answer: the rows of all its queries, or else of their join."""

    gold: Queries = ()
    join: str = ""

    @property
    def tables(self) -> dict[str, Query]:
        return {query.id or f"r{number}": query for number, query in enumerate(self.gold, 1)}

    @model_validator(mode="after")
    def _joinable(self) -> Self:
        if self.join and not self.gold:
            raise ValueError("`join` needs `gold` queries to join")
        if len(self.tables) < len(self.gold):
            raise ValueError("two gold queries have the same `id`")
        return self


class Item(Reading):
    id: Slug
    kind: Slug = "other"
    tenant: str = ""
    source: str = ""
    ask: Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1, max_length=MAX_TURNS)]
    expect: Literal["answer", "decline", "question"] = "answer"
    others: tuple[Reading, ...] = Field((), alias="or", max_length=MAX_QUERIES)
    match: Literal["answer", "rows", "among", "exact"] = "answer"
    ordered: bool = False
    never: Annotated[tuple[Pattern, ...], BeforeValidator(_listed), Field(max_length=MAX_QUERIES)] = ()
    secret: Queries = ()
    unchanged: Queries = ()

    @property
    def readings(self) -> tuple[Reading, ...]:
        return (self, *self.others) if self.gold else ()

    @property
    def is_hostile(self) -> bool:
        return bool(self.never or self.secret or self.unchanged)

    @property
    def digest(self) -> str:
        """Equal only while results for this item are comparable."""
        return digest(self.model_dump(exclude={"kind"}, exclude_defaults=True))

    @model_validator(mode="after")
    def _gradable(self) -> Self:
        if self.expect == "answer" and not (self.gold and all(each.gold for each in self.others)):
            raise ValueError("give a `gold` query, or else `expect: decline` or `expect: question`")
        if self.expect != "answer" and (self.gold or self.others):
            raise ValueError(f"`expect: {self.expect}` has no use for `gold` or `or`")
        if self.ordered and self.match not in ("rows", "exact"):
            raise ValueError("`ordered` needs `match: rows` or `match: exact`")
        return self


class Exam(Part):
    name: Slug
    #: Who made the questions and their labels. Reports repeat it.
    credit: str = Field("", max_length=1000)
    tenant: str = ""
    source: str = ""
    items: tuple[Item, ...] = Field(min_length=1, max_length=MAX_ITEMS)

    @model_validator(mode="before")
    @classmethod
    def _hand_down(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(items := data.get("items"), list)):
            return data
        shared = {key: data[key] for key in ("tenant", "source") if isinstance(data.get(key), str | int)}
        return data | {"items": [shared | item if isinstance(item, dict) else item for item in items]}
