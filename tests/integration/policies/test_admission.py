"""What is shown is what was applied: no later column, no guessed zone, and no rule that wasn't proved."""

from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from config.ops.errors import SetupError
from datasources.stores.errors import Refused, Unavailable
from datasources.stores.kinds import close_all, store_of
from datasources.stores.models import Source
from tests.integration.policies.conftest import asked
from tests.integration.policies.test_proof import OWN, SHOP, SOUND, doctor, via
from tests.support.toy_postgres import execute
from workspace.tenants.actions import save_tenant

CARTS = {"carts": OWN}


def columns():
    close_all()  # Or the store would go by a catalog that is seconds old.
    return asked("TABLE carts").columns


def test_a_new_column_waits_for_the_next_apply(url, declaring):
    execute(url, SHOP)
    declaring(url, CARTS)
    execute(url, "ALTER TABLE carts ADD colour text DEFAULT 'red'")
    assert columns() == ["id", "shop_id"]
    assert "red" not in str(asked("SELECT to_jsonb(c), c::text FROM carts c").rows)
    assert [column.name for column in store_of(Source.objects.get()).tables()[0].columns] == ["id", "shop_id"]
    with pytest.raises(Refused, match="does not exist"):
        asked("SELECT colour FROM carts")
    assert "until the next `descant apply`: carts.colour" in doctor("warning")

    assert declaring(url, CARTS).notes == ["`app` now shows carts.colour."]
    assert asked("SELECT colour FROM carts").rows == [["red"]]
    assert "colour" not in doctor("warning")
    execute(url, "ALTER TABLE carts DROP colour")
    assert columns() == ["id", "shop_id"]


@pytest.mark.parametrize("added", ["share_token text", "extra text DEFAULT 'sk_live_abcdefgh'"])
@pytest.mark.parametrize("key", ["hidden", "columns"])
def test_a_new_secret_must_be_named(url, declaring, added, key):
    execute(url, SHOP)
    declaring(url, CARTS)
    execute(url, f"ALTER TABLE carts ADD {added}")
    name = added.split()[0]
    with pytest.raises(SetupError, match=f"new column `{name}` looks like a secret") as raised:
        declaring(url, CARTS)
    assert "abcdefgh" not in str(raised.value)
    assert name not in columns()
    declaring(url, {"carts": OWN | {key: [name]}})
    assert (name in columns()) == (key == "columns")


def test_an_owner_sees_a_new_column_at_once(url, declaring):
    execute(url, SHOP)
    declaring(url, {}, [None], owner="t0")
    execute(url, "ALTER TABLE carts ADD colour text")
    assert "colour" in columns()


def test_a_list_of_tenants_is_always_hidden(url, declaring):
    execute(url, "CREATE TABLE carts AS SELECT 1 AS id, ARRAY[1, 2] AS shop_ids")
    declaring(url, {"carts": {"tenant_list": "shop_ids"}})
    assert asked("TABLE carts").rows == [[1]]


def test_apply_asks_what_timestamps_hold(url, declaring):
    execute(url, SHOP + "ALTER TABLE carts ADD at timestamp DEFAULT '2026-01-01 20:00'")
    with pytest.raises(SetupError, match=r"carts\.at is a timestamp .*Australia/Sydney.*`timestamps: UTC`"):
        declaring(url, CARTS, zone="Australia/Sydney")
    declaring(url, {"carts": OWN | {"hidden": ["at"]}}, zone="Australia/Sydney")
    declaring(url, CARTS, zone="Australia/Sydney", timestamps="utc")
    assert asked("SELECT at::date FROM carts").rows == [["2026-01-02"]]


def test_a_tenant_that_moves_out_of_utc_is_not_given_a_guess(url, declaring, applying):
    execute(url, SHOP + "ALTER TABLE carts ADD at timestamp")
    declaring(url, CARTS)
    with pytest.raises(SetupError, match="`timestamps: UTC`"):
        applying("tenants: {far: {name: Far, timezone: Asia/Tokyo, sources: {app: 3}}}")
    save_tenant("t0", "T", "Asia/Tokyo")
    with pytest.raises(Refused, match="`timestamps: UTC`"):
        asked("SELECT max(at) FROM carts")
    assert "`timestamps: UTC`" in doctor("problem")


def test_a_source_that_was_down_is_proved_before_its_first_query(url, postgres_url, declaring):
    execute(url, SHOP + "CREATE TABLE picks (order_id int)")
    tables = SOUND | {"refunds": via("order_id", "orders"), "picks": via("order_id", "refunds", "order_id")}
    allow = f"ALTER DATABASE {urlsplit(url).path[1:]} ALLOW_CONNECTIONS"
    execute(postgres_url, f"{allow} false")
    try:
        assert "proved before its first query" in declaring(url, tables).notes[0]
        with pytest.raises(Unavailable):
            asked("TABLE carts")
    finally:
        execute(postgres_url, f"{allow} true")
    for table in ("refunds", "picks"):
        with pytest.raises(Refused, match="has not passed the proof"):
            asked(f"TABLE {table}")
    assert asked("TABLE carts").rows == [[2, 1]]
    assert "`refunds`" in doctor("problem")


def test_a_table_that_appears_later_is_not_shown_unproved(url, declaring):
    execute(url, SHOP)
    assert "later" in declaring(url, CARTS | {"later": OWN}).warnings[0]
    execute(url, "CREATE TABLE later AS SELECT 1 AS shop_id")
    with pytest.raises(Refused, match="proof"):
        asked("SELECT count(*) FROM later")
    declaring(url, CARTS | {"later": OWN})
    assert asked("TABLE later").rows == [[1]]


@pytest.mark.django_db(transaction=True)
def test_a_source_of_the_first_release_keeps_its_columns(url, declaring):
    execute(url, SHOP)
    declaring(url, CARTS)
    MigrationExecutor(connection).migrate([("stores", "0001_initial")])
    (executor := MigrationExecutor(connection)).migrate(executor.loader.graph.leaf_nodes("stores"))
    assert Source.objects.get().proof is None
    assert columns() == ["id", "shop_id"]
    execute(url, "ALTER TABLE carts ADD colour text")
    assert columns() == ["id", "shop_id"]


def test_one_tenants_bad_key_pauses_nothing_for_the_others(url, declaring, settings):
    settings.DESCANT_BREAKER_FAILURES = 1
    execute(url, "CREATE TABLE jobs AS SELECT 1 AS org")
    declaring(url, {"jobs": {"tenant": "org"}}, keys=[1, "acme"])
    with pytest.raises(Refused, match="wrong type"):
        asked("TABLE jobs", "t1")
    assert asked("TABLE jobs").rows == [[1]]
