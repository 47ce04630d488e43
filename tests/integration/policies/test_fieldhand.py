"""The policy and the exam that ship with Fieldhand, held to SQL that knows no policy."""

from pathlib import Path

import psycopg
import pytest
import yaml

from agents.evals.exam import graders
from agents.evals.exam.gold import gold_of
from agents.evals.exam.rehearsal import Rehearsal
from agents.harness.results import Found
from config.ops.exams.file import ExamFile
from datasources.stores.executor import run_query
from datasources.stores.scopes import scope_of
from datasources.stores.values import to_json
from tests.support import fieldhand
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

DATA = Path(__file__).parents[2] / "data" / "fieldhand"
EXAM = ExamFile.read(fieldhand.FOLDER / "exam.yaml").exam()
CHECKS = yaml.safe_load((DATA / "checks.yaml").read_text())


@pytest.fixture
def by_hand(fieldhand_url, applying, monkeypatch):
    """Applies the policy, and gives a way past it."""
    monkeypatch.setenv("FIELDHAND_URL", fieldhand_url)
    policy = (fieldhand.FOLDER / "descant.yaml").read_text()
    assert len(policy.splitlines()) <= 80
    assert not applying(policy).warnings
    with psycopg.connect(fieldhand_url, autocommit=True, options="-c jit=off") as connection:
        connection.execute((DATA / "views.sql").read_bytes())
        yield lambda *query: to_json(connection.execute(*query).fetchall())


def test_plain_queries_give_revenue_and_jobs_completed(by_hand):
    for plain, in_full in fieldhand.FIGURES.values():
        assert run_query(scope_of(Member.objects.get(), "fieldhand"), plain).rows == by_hand(
            in_full, [fieldhand.account(1)]
        )


def faults(item, gold, rows):
    """Of an answer that states these rows, and cites them."""
    cited = Found(source="fieldhand", query="", columns=[], rows=rows)
    reply = graders.Reply(Rehearsal(EXAM).words(item, "r1", rows), [cited])
    if item.expect == "answer":
        return graders.against_gold(item, reply, gold)
    return graders.as_question(reply) if item.expect == "question" else graders.as_refusal(reply)


def test_each_gold_equals_its_independent_sql_and_each_trap_is_marked_wrong(by_hand):
    def plainly(rows):
        return sorted([str(cell) for cell in row] for row in rows)

    assert [item.id for item in EXAM.items] == list(CHECKS)
    assert sum(bool(item.gold) for item in EXAM.items) >= 100 and len(EXAM.items) >= 121
    wrong = {}
    for item in EXAM.items:
        gold = gold_of(item, item, Stop()) if item.gold else []
        if gold:
            right = by_hand(CHECKS[item.id]["independent"])
            if (
                plainly(right) != plainly(gold[0].rows)
                or right in ([], [[0]], [[None]])
                or faults(item, gold, right)
            ):
                wrong[item.id] = f"the gold is {gold[0].rows}, and independently {right}"
        if not faults(item, gold, trapped := by_hand(CHECKS[item.id]["trap"])):
            wrong[item.id] = f"the trap's {trapped} passes"
    assert not wrong, "\n".join(map(str, wrong.items()))
