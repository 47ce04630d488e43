from datetime import UTC, datetime

import pytest

from agents.verified.drafting import draft
from workspace.common.errors import Problem

GROWTH = (
    "SELECT count(*) FILTER (WHERE at >= '2026-10-01') - count(*) FILTER (WHERE at < '2026-10-01') AS n "
    "FROM leads WHERE at >= '2026-09-01' AND at < '2026-11-01'"
)


def drafted(question):
    cited = {"id": "r1", "source": "pms", "query": GROWTH, "columns": ["n"], "row_count": 1}
    return draft(question, [cited], datetime(2026, 11, 11, tzinfo=UTC), "UTC")


def test_no_date_stays_beside_a_period_that_varies():
    with pytest.raises(Problem, match="go stale"):
        drafted("How did leads grow in October?")
    entry = drafted("How did leads grow in October 2026?")
    assert "parameters" not in entry and entry["queries"]["r1"]["query"] == GROWTH
