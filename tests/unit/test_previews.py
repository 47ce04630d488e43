"""What a model sees of a result."""

import pytest

from agents.harness.results import preview
from tests.unit.figures.support import result


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("6800.0000000000000000", "6800"),
        ("-12.50000000", "-12.5"),
        ("1234567.6666666666666667", "1234567.666667"),
        ("0.00000033333333333333", "0.000000333333"),
        ("10.10", "10.10"),
        ("52.52000659", "52.52000659"),
        ("007.5000000", "007.5000000"),
    ],
)
def test_a_preview_drops_the_padding_of_a_quotient_and_the_result_keeps_it(stored, shown):
    found = result(["mean"], [[stored]])
    assert preview(found).endswith(f'["{shown}"]')
    assert found.rows == [[stored]]


def test_a_small_result_is_shown_whole():
    def rows_shown(count, cell):
        return preview(result(["a"], [[cell]] * count)).count("\n") - 1

    assert [rows_shown(21, "short"), rows_shown(100, "short")] == [21, 100]
    assert [rows_shown(101, "short"), rows_shown(60, "long " * 20)] == [20, 20]
