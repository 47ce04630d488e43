"""What a call cost, counting what the prompt cache saved and charged."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from agents.harness.model import Usage
from agents.llm.library import facts_about

MILLION = 1_000_000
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


def parse_prices(prices: Mapping[str, Any]) -> dict[str, Price]:
    return TypeAdapter(dict[str, Price]).validate_python(prices)


def list_price(model: str) -> Price | None:
    facts = facts_about(model)
    columns = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cache_read": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    known = {
        name: Decimal(str(facts[column])) * MILLION for name, column in columns.items() if facts.get(column)
    }
    # The table has zeros for models that it has no price for.
    return Price(**known) if {"input", "output"} <= known.keys() else None
