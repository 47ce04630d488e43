"""What a call cost, counting what the prompt cache saved and charged."""

import re
from collections.abc import Mapping
from decimal import Decimal
from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agents.harness.model import Usage
from agents.llm.library import facts_about

MILLION = 1_000_000
_EXAMPLE = '{"input": 3, "output": 15}'
Dollars = Annotated[Decimal, Field(ge=0)]


class Price(BaseModel):
    """Dollars per million tokens. Cached input costs the same as other input unless it has a price."""

    model_config = ConfigDict(extra="forbid")
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None

    def of(self, usage: Usage) -> Decimal:
        return (
            usage.input_tokens * self.input
            + usage.output_tokens * self.output
            + usage.cache_read_tokens * (self.input if self.cache_read is None else self.cache_read)
            + usage.cache_write_tokens * (self.input if self.cache_write is None else self.cache_write)
        ) / MILLION


class TieredPrice(Price):
    """A call with more input than `tokens` is charged wholly at the price `beyond`."""

    tokens: int
    beyond: Price

    def of(self, usage: Usage) -> Decimal:
        is_long = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens > self.tokens
        return self.beyond.of(usage) if is_long else super().of(usage)


def parse_prices(prices: Mapping[str, Any]) -> dict[str, Price]:
    """Raises ValueError, with one line that names the model and the key at fault."""
    if not isinstance(prices, Mapping):
        raise ValueError(f"Prices must map each model's name to an object such as {_EXAMPLE}.")
    return {model: _parse_price(model, price) for model, price in prices.items()}


def _parse_price(model: str, price: object) -> Price:
    try:
        return Price.model_validate(price)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling says more.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    if not fault["loc"]:
        raise ValueError(f"The price of {model!r} must be an object such as {_EXAMPLE}.")
    why = {
        "missing": "is missing",
        "extra_forbidden": f"is not one of {', '.join(Price.model_fields)}",
    }.get(fault["type"], "must be a number of dollars per million tokens, 0 or more")
    raise ValueError(f"In the price of {model!r}, {fault['loc'][0]!r} {why}.")


@cache
def list_price(model: str) -> Price | None:
    facts = facts_about(model)
    price = _price_in(facts, "")
    for column in facts:
        tier = re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", column)
        if price and tier and (beyond := _price_in(facts, tier[1])):
            return TieredPrice(**price.model_dump(), tokens=int(tier[2]) * 1000, beyond=beyond)
    return price


def _price_in(facts: Mapping[str, Any], tier: str) -> Price | None:
    columns = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cache_read": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    known = {
        name: Decimal(str(usd)) * MILLION
        for name, column in columns.items()
        if (usd := facts.get(column + tier))
    }
    # The table has zeros for models that it has no price for.
    return Price(**known) if {"input", "output"} <= known.keys() else None
