import pytest

from datasources.stores.errors import QueryFailed, Refused, StoreError
from tests.support.toy_sql import ask


def failure(store, query):
    with pytest.raises(StoreError) as raised:
        ask(store, query)
    return raised.value


@pytest.mark.parametrize("form", ["{}", "l.{}", "(l).{}", "public.leads.{}"])
def test_a_hidden_column_reads_like_a_missing_one(store, oracles, open_store, form):
    query = f"SELECT {form.format('national_id')} FROM leads {'' if 'public' in form else 'l'}"
    info = oracles[1].connection.info
    without_the_column = open_store(
        f"{info.dsn} password='{info.password}'", tables={"leads": {"tenant": "tenant_id"}}
    )
    hidden, missing = failure(store, query), failure(without_the_column, query)
    assert isinstance(hidden, Refused)
    assert (type(hidden), str(hidden)) == (type(missing), str(missing))


def test_an_unlisted_table_reads_like_a_missing_one(store):
    unlisted, missing = (str(failure(store, f"TABLE {name}")) for name in ("staff_notes", "staff_notez"))
    assert unlisted == missing.replace("notez", "notes")


@pytest.mark.parametrize(
    ("query", "kind", "advice"),
    [
        ("SELECT budgett FROM leads", Refused, "leads.budget"),
        ('SELECT channelCode FROM "Channels"', Refused, '"Channels"."channelCode"'),
        ("SELECT national_i FROM leads", Refused, "does not exist"),
        ("SELECT * FROM leeds", Refused, "Did you mean leads"),
        ("SELECT * FROM zzz", Refused, '"Tour Slots"'),
        ("SELECT ifnull(id, 0) FROM leads", Refused, "coalesce"),
        ("SELECT date_trunk('day', now())", Refused, "date_trunc"),
        ("SELECT 1 FROM FROM", Refused, 'syntax error at or near "FROM"'),
        ("SELECT round(id::float, 2) FROM leads", QueryFailed, "function round(double precision, integer)"),
        ("SELECT id FROM leads, units", QueryFailed, "alias"),
        ("SELECT id / 0 FROM leads", QueryFailed, "nullif"),
        ("SELECT repeat('x', 9999)::int", QueryFailed, "invalid input"),
        (
            'SELECT "descant_row"."id" OPERATOR(pg_catalog.=) true FROM leads descant_row',
            QueryFailed,
            "operator",
        ),
    ],
)
def test_mistakes_come_with_advice_and_nothing_else(store, query, kind, advice):
    error = failure(store, query)
    assert isinstance(error, kind)
    assert advice in str(error)
    assert len(str(error)) < 500
    assert not any(
        secret in str(error) for secret in ("national_id", "descant_", "pg_catalog", "staff_notes")
    )
