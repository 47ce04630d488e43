"""The policy that ships with Fieldhand lets plain queries give the right figures."""

import psycopg

from datasources.stores.executor import run_query
from tests.support import fieldhand
from workspace.tenants.models import Member


def test_plain_queries_give_revenue_and_jobs_completed(fieldhand_url, applying, monkeypatch):
    monkeypatch.setenv("FIELDHAND_URL", fieldhand_url)
    policy = (fieldhand.FOLDER / "descant.yaml").read_text()
    assert not applying(policy).warnings
    assert len(policy.splitlines()) <= 80
    with psycopg.connect(fieldhand_url) as connection:
        for plain, in_full in fieldhand.FIGURES.values():
            expected = connection.execute(in_full, [fieldhand.account(1)]).fetchall()
            found = run_query(Member.objects.get(), "app", plain).rows
            assert [[str(cell) for cell in row] for row in found] == [
                [str(cell) for cell in row] for row in expected
            ]
