"""What a member, or the agent for them, may say about an alert."""

from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WithJsonSchema, model_validator

from agents.harness.tools import Arguments
from agents.metrics.requests import MetricQuery
from scheduler.forms import Address

LONGEST_MINUTES = 7 * 24 * 60
MOST_DIGITS = 24


def _written(number: Any) -> Any:
    return repr(number) if isinstance(number, float) else number


def _of_a_usual_size(number: Decimal) -> Decimal:
    if abs(number.adjusted()) > MOST_DIGITS or len(number.as_tuple().digits) > MOST_DIGITS:
        raise ValueError(f"expected a number of up to {MOST_DIGITS} digits")
    return number


def as_json_number(number: Decimal) -> int | float:
    return int(number) if number == number.to_integral_value() else float(number)


Number = Annotated[
    Decimal,
    BeforeValidator(_written),
    AfterValidator(_of_a_usual_size),
    PlainSerializer(as_json_number, when_used="json"),
    WithJsonSchema({"type": "number"}),
]


class Terms(Arguments):
    """All but what is watched."""

    above: Number | None = None
    below: Number | None = None
    every_minutes: int = Field(60, ge=1, le=LONGEST_MINUTES)
    email_to: list[Address] | None = Field(None, max_length=20, description="By default the user.")
    title: str = Field("", max_length=80)

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give either `above` or `below`")
        return self


class AlertForm(Terms):
    metric: MetricQuery

    @model_validator(mode="after")
    def _one_metric(self) -> Self:
        if len(self.metric.metrics) > 1:
            raise ValueError("an alert watches one metric, so set one for each")
        return self
