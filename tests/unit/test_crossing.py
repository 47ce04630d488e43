"""When an alert fires, over series of values that would take days on a real clock."""

from dataclasses import replace
from decimal import Decimal

import pytest

from scheduler.alerts.crossing import Threshold, Watched, in_a_new_period, judged
from scheduler.alerts.wording import amount

HOUR = 3600


def firings(values, threshold, *, is_ceiling=True, is_filling=False):
    """The hours in which it fires. "new" starts a period."""
    row, limit, fired = Watched([], None), Threshold(Decimal(threshold), is_ceiling), []
    for hour, value in enumerate(values, 1):
        if value == "new":
            row = in_a_new_period(row, limit)
            continue
        before = replace(row, value=None if value is None else str(value))
        row = judged(before, limit, hour * HOUR, is_filling=is_filling)
        fired += [hour] * (row.fired and not before.fired)
    return fired


@pytest.mark.parametrize(
    ("values", "threshold", "options", "expected"),
    [
        ([100, 100], 100, {}, []),
        ([101, 99] * 50, 100, {}, [1]),
        ([101, 95, 101], 100, {}, [1, 3]),
        ([101, None, 101], 100, {}, [1]),
        ([1, 0, 1], 0, {}, [1, 3]),
        ([-101, -99, -101, -90, -101], -100, {"is_ceiling": False}, [1, 5]),
        # A share that can't get 5% clear of 99.9 recovers by staying right for a day.
        ([99, *[100] * 24, 99], "99.9", {"is_ceiling": False}, [1]),
        ([99, *[100] * 25, 99], "99.9", {"is_ceiling": False}, [1, 27]),
        ([150, "new", 150], 100, {"is_filling": True}, [1, 3]),
        ([0, 50, 150, "new", 0, 150, 50], 100, {"is_ceiling": False, "is_filling": True}, [7]),
    ],
)
def test_it_fires_once_for_each_crossing(values, threshold, options, expected):
    assert firings(values, threshold, **options) == expected


def test_rounding_never_puts_a_value_on_the_wrong_side_of_its_threshold():
    assert amount("1234.567", "EUR", apart_from="1000") == "1,234.57 EUR"
    assert amount("100.001", "%", apart_from="100") == "100.001%"
