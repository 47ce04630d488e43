from decimal import Decimal

import pytest

from agents.harness.model import Usage
from agents.llm.client import Gateway
from agents.llm.prices import Price


@pytest.mark.parametrize(
    ("price", "why"),
    [
        ({"input": 1}, "'output' is missing"),
        ({"input": 1, "ouput": 2}, "'ouput' is not one of input, output, cache_read, cache_write"),
        ({"input": -1, "output": 2}, "'input' must be a number"),
        ({"input": True, "output": 2}, "'input' must be a number"),
        ({"input": 1, "output": float("nan")}, "'output' must be a number"),
        ({"input": 1, "output": 2, "cache_read": "cheap"}, "'cache_read' must be a number"),
        (3, "must be an object"),
    ],
)
def test_a_bad_price_is_one_line_that_names_the_model_and_key(price, why):
    with pytest.raises(ValueError) as caught:
        Gateway(prices={"openai/good": {"input": 1, "output": 2}, "openai/bad": price})
    [line] = str(caught.value).splitlines()
    assert "'openai/bad'" in line and why in line


def test_prices_must_be_a_mapping():
    with pytest.raises(ValueError, match="must map"):
        Gateway(prices=[1])


def test_cached_input_costs_as_other_input_unless_it_has_a_price():
    usage = Usage(1_000_000, 2_000_000, 3_000_000, 4_000_000)
    assert Price(input=0.1, output=1).of(usage) == Decimal("4.6")
    assert Price(input=0.1, output=1, cache_read=0, cache_write=2).of(usage) == Decimal("10.1")
