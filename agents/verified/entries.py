"""What a verified query may say, in descant.yaml and by REST."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from datasources.stores.lists import lists_in

NAME = r"[a-z][a-z0-9_]{0,39}"
#: `{period}`, `{period.start}` or `{leads.count}`.
PLACEHOLDER = re.compile(rf"\{{({NAME})(?:\.([^{{}}\n]{{1,64}}))?\}}")
MAX_CHARS = 50_000

Name = Annotated[str, Field(pattern=f"^{NAME}$")]
Phrase = Annotated[str, Field(min_length=1, max_length=300)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)


class StoredQuery(Part):
    source: str
    query: str | dict[str, Any]

    @model_validator(mode="after")
    def _stands_alone(self) -> Self:
        if lists_in(self.query):
            raise ValueError(
                "it takes a list from another result, which only its own conversation has. "
                "A verified query must stand alone, so write one with a join or a subquery"
            )
        return self


class Parameter(Part):
    type: Literal["period", "name", "limit"]
    default: str | None = None
    #: For a name: the choices, or a query whose first column gives them.
    values: list[Phrase] = Field([], max_length=1000)
    values_from: StoredQuery | None = None
    #: For a period: "in March" is the next March, not the last.
    ahead: bool = False

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if bool(self.values) + bool(self.values_from) != (self.type == "name"):
            raise ValueError("a `name`, and only a name, has either `values` or `values_from`")
        if self.type == "limit" and self.default and not re.fullmatch("[1-9][0-9]?", self.default):
            raise ValueError("a limit's `default` is from 1 to 99")
        return self


class Entry(Part):
    question: Phrase
    paraphrases: list[Phrase] = Field([], max_length=50)
    #: A word of the question, with others that mean the same here.
    synonyms: dict[Phrase, list[Phrase]] = {}
    #: Words that change nothing here.
    ignore: list[Phrase] = []
    parameters: dict[Name, Parameter] = Field({}, max_length=8)
    queries: dict[Name, StoredQuery] = Field(min_length=1, max_length=8)
    answer: str = Field(min_length=1, max_length=4000)
    #: The answer when a query finds nothing. Without it, the engine answers instead.
    empty: str = Field("", max_length=1000)

    @property
    def phrasings(self) -> list[str]:
        return [self.question, *self.paraphrases]

    @property
    def sources(self) -> set[str]:
        lists = [parameter.values_from for parameter in self.parameters.values()]
        return {each.source for each in (*self.queries.values(), *lists) if each}

    @model_validator(mode="after")
    def _placeholders_agree(self) -> Self:
        if len(self.model_dump_json()) > MAX_CHARS:
            raise ValueError(f"a verified query has at most {MAX_CHARS:,} characters")
        if twice := self.parameters.keys() & self.queries.keys():
            raise ValueError(f"`{min(twice)}` names both a parameter and a query")
        types = [parameter.type for parameter in self.parameters.values()]
        if types.count("period") > 1 or types.count("limit") > 1:
            raise ValueError("there can be one period and one limit")
        for phrasing in self.phrasings:
            self._check_phrasing(phrasing)
        self._check_queries()
        for name, _ in PLACEHOLDER.findall(self.answer):
            if name not in self.parameters | self.queries:
                raise ValueError(f"`{{{name}}}` in `answer` is neither a parameter nor a query")
        if unknown := {name for name, _ in PLACEHOLDER.findall(self.empty)} - self.parameters.keys():
            raise ValueError(f"`{{{min(unknown)}}}` in `empty` is not a parameter")
        return self

    def _check_phrasing(self, phrasing: str) -> None:
        named = {name for name, _ in PLACEHOLDER.findall(phrasing)}
        if unknown := named - self.parameters.keys():
            raise ValueError(f"`{{{min(unknown)}}}` in “{phrasing}” is not among the `parameters`")
        for name, parameter in self.parameters.items():
            if name not in named and parameter.default is None:
                raise ValueError(f"“{phrasing}” lacks `{{{name}}}`, which has no `default`")

    def _check_queries(self) -> None:
        text = json.dumps([each.query for each in self.queries.values()])
        used = [pair for pair in PLACEHOLDER.findall(text) if pair[0] in self.parameters]
        for name, parameter in self.parameters.items():
            parts = {part for each, part in used if each == name}
            if parameter.type == "period" and not (parts and parts <= {"start", "end"}):
                raise ValueError(f"the queries must use `{{{name}.start}}` or `{{{name}.end}}`")
            if parameter.type != "period" and parts != {""}:
                raise ValueError(f"the queries must use `{{{name}}}`")
        if quoted := next((name for name in self.parameters if re.search(rf"'\{{{name}[.}}]", text)), None):
            raise ValueError(f"write `{{{quoted}}}` without quotes: its value brings its own")
