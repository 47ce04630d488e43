"""`apply` refuses a policy that leaks, and `doctor` repeats the proof."""

import pytest

from config.ops.console import checks
from config.ops.errors import SetupError
from datasources.stores.models import Source
from datasources.stores.survey import reader
from tests.integration.policies.conftest import asked
from tests.support import toy_mongo
from tests.support.fieldhand import account
from tests.support.toy_postgres import execute

SHOP = """
CREATE TABLE shops (id int PRIMARY KEY);
CREATE TABLE users (id int PRIMARY KEY, name text, email text);
CREATE TABLE memberships (shop_id int REFERENCES shops, user_id int REFERENCES users, UNIQUE (shop_id, user_id));
CREATE TABLE orders (id int PRIMARY KEY, shop_id int REFERENCES shops, number text, cost int, settings jsonb);
CREATE TABLE carts (id int PRIMARY KEY, shop_id int REFERENCES shops);
CREATE TABLE lines (order_id int REFERENCES orders, number text, cart_id int, picker_id int REFERENCES users);
CREATE TABLE refunds (shop_id int, order_id int REFERENCES orders);
CREATE TABLE notes (subject_type text, subject_id int);
INSERT INTO shops VALUES (1), (2);
INSERT INTO users VALUES (1, 'Ann'), (2, 'Both');
INSERT INTO memberships VALUES (1, 1), (1, 2), (2, 2);
INSERT INTO orders VALUES (1, 1, 'A-1', 5, '{"key": "k", "theme": 1}'), (2, 2, 'A-1', 6, '{}');
INSERT INTO carts VALUES (1, 2), (2, 1);
INSERT INTO lines VALUES (1, 'A-1', 1, 2), (2, 'A-1', 2, 2);
INSERT INTO refunds VALUES (1, 1), (1, 2), (NULL, 1);
INSERT INTO notes VALUES ('Order', 1), ('Cart', 1);
"""
OWN = {"tenant": "shop_id"}


def via(column, table, key="id", **more):
    return {"via": {"column": column, "table": table, "key": key}, **more}


SOUND = {
    "orders": OWN | {"hidden": ["cost", "settings.key"]},
    "carts": OWN,
    "memberships": OWN,
    "users": via("id", "memberships", "user_id", columns=["id", "name"]),
}


def doctor(level):
    return " ".join(finding.text for finding in checks.source(Source.objects.get()) if finding.level == level)


@pytest.mark.parametrize(
    ("table", "rule", "reason"),
    [
        ("refunds", via("order_id", "orders"), "the row's own `shop_id`"),
        ("refunds", {"tenant": "order_id"}, "the row's own `shop_id`"),
        ("refunds", {"shared": True}, "shows every tenant 2 rows"),
        ("refunds", OWN | {"unowned": "shared"}, "shows every tenant 1 row that `order_id`"),
        ("lines", {"shared": True}, "shows every tenant 2 rows"),
        ("lines", via("number", "orders", "number"), "`orders.number` has 1 value that several tenants use"),
        ("lines", via("picker_id", "users"), "`users`, which tenants share"),
        (
            "lines",
            {"any": [via("order_id", "orders"), via("picker_id", "users")]},
            "`users`, which tenants share",
        ),
        ("lines", via("order_id", "carts"), "`order_id` points at `orders`"),
        ("notes", via("subject_id", "orders"), "`subject_id` points at `carts` where `subject_type`"),
        ("carts", OWN | {"where": "deleted_at IS NULL"}, "no column `deleted_at`"),
        ("carts", OWN | {"where": "id = true"}, "integer = boolean"),
        ("carts", OWN | {"columns": ["idd"]}, "Did you mean `id`"),
        ("carts", OWN | {"timestamps": {"id": "UTC"}}, "not a timestamp"),
        ("carts", OWN | {"labels": {"state": {1: "open"}}}, "`labels` names `state`"),
        ("orders", OWN | {"hidden": ["settings.kye"]}, "`hidden` names `settings.kye`"),
    ],
)
def test_a_rule_that_leaks_or_misses_is_refused_by_name(url, declaring, table, rule, reason):
    execute(url, SHOP)
    with pytest.raises(SetupError, match=rf"line \d+: sources.app.tables.{table}: ") as raised:
        declaring(url, SOUND | {table: rule})
    assert reason in str(raised.value)
    assert not Source.objects.exists()


def test_a_link_shares_on_purpose_and_two_single_owners_only_earn_a_warning(url, declaring):
    execute(url, SHOP)
    notes = {
        "any": [
            via("subject_id", each.lower() + "s", where=f"subject_type = '{each}'")
            for each in ("Order", "Cart")
        ]
    }
    [warning] = declaring(url, SOUND | {"lines": via("order_id", "orders"), "notes": notes}).warnings
    assert "`lines`: `cart_id` and `carts` would give 2 rows another owner" in warning
    assert (asked("SELECT name FROM users", "t1").rows, asked("TABLE notes", "t1").rows) == (
        [["Both"]],
        [["Cart", 1]],
    )
    assert not doctor("problem")


@pytest.mark.parametrize(
    ("selected", "hidden", "reason"),
    [
        ("cost AS price FROM orders", [], "`price` is made from `orders.cost`"),
        ("cost * 2 AS price FROM orders", ["price"], None),
        ("to_jsonb(o) AS whole FROM orders o", [], "`whole` is made from"),
        ("price FROM (SELECT shop_id, cost + 1 AS price FROM orders) o", [], "`orders.cost`"),
        ("price FROM priced", [], "`orders.cost`"),
        ("e.value FROM orders, jsonb_each(settings) e", [], "`orders.settings.key`"),
        ("settings FROM orders", [], "`orders.settings.key`"),
        ("settings FROM orders", ["settings.key"], None),
        ("settings ->> 'key' AS k FROM orders", [], "`orders.settings.key`"),
        ("settings ->> 'theme' AS theme FROM orders WHERE cost > 0", [], None),
        ("email FROM memberships JOIN users ON users.id = user_id", [], "`users.email`"),
        ("rank() OVER (ORDER BY id) FROM orders", [], "over all tenants' rows of `orders`"),
        ("rank() OVER (PARTITION BY shop_id ORDER BY id) FROM orders", [], None),
        ("(SELECT count(*) FROM carts) FROM orders", [], "over all tenants' rows of `carts`"),
        ("(SELECT count(*) FROM carts c WHERE c.shop_id = o.shop_id) FROM orders o", [], None),
    ],
)
def test_a_view_may_neither_copy_what_is_hidden_nor_mix_tenants(url, declaring, selected, hidden, reason):
    views = f"CREATE VIEW priced AS SELECT shop_id, cost AS price FROM orders; CREATE VIEW v AS SELECT shop_id, {selected}"
    execute(url, SHOP + views)
    tables = SOUND | {"v": OWN | {"hidden": hidden}}
    if reason:
        with pytest.raises(SetupError, match=r"tables\.v: ") as raised:
            declaring(url, tables)
        assert reason in str(raised.value)
    else:
        declaring(url, tables)
        assert asked("SELECT shop_id FROM v").rows == [[1]]


def test_notes_by_their_author_are_refused_though_each_user_has_one_last_account(fieldhand_url, declaring):
    tables = {
        "accounts": {"tenant": "id"},
        "customers": {"tenant": "account_id"},
        "users": {"tenant": "last_account_id"},
        "notes": via("author_id", "users"),
        "account_leaderboard": {"tenant": "account_id"},
    }
    with pytest.raises(
        SetupError, match=r"tables\.account_leaderboard: .*tables\.notes: its rule runs through `users`"
    ):
        declaring(fieldhand_url, tables, [account(20)])


def test_a_misspelt_hidden_field_in_mongodb_is_refused(mongo_url, declaring):
    with toy_mongo.connect(mongo_url) as client:
        client["misspelt"]["people"].insert_one({"org": 1, "profile": {"pin": 1234}})
    url = toy_mongo.url_of(mongo_url, "misspelt")
    with pytest.raises(SetupError, match=r"`profile\.pim`, which no row has\. Did you mean `profile\.pin`"):
        declaring(url, {"people": {"tenant": "org", "hidden": ["profile.pim"]}})
    assert not declaring(url, {"people": {"tenant": "org", "hidden": ["profile.pin"]}}).warnings


def test_doctor_finds_a_leak_that_came_later_and_a_visible_secret(url, declaring):
    execute(url, SHOP + "UPDATE orders SET number = id; UPDATE users SET name = '$2a$12$abcdefgh'")
    declaring(url, SOUND | {"lines": via("number", "orders", "number")})
    assert not doctor("problem")
    assert "`orders.number` has no unique index" in doctor("warning")
    assert "`users.name` is visible, and looks like a secret" in doctor("warning")
    assert "abcdefgh" not in doctor("warning")
    execute(url, "UPDATE orders SET number = 'same'")
    assert "`lines`: `orders.number` has 1 value that several tenants use" in doctor("problem")


def test_a_large_table_is_sampled_and_says_so(url, declaring, monkeypatch):
    monkeypatch.setattr(reader, "WHOLE_ROWS", 2000)
    monkeypatch.setattr(reader, "SAMPLED_ROWS", 1000)
    execute(url, SHOP + """TRUNCATE refunds; INSERT INTO orders SELECT n, 1 FROM generate_series(3, 20000) n;
        INSERT INTO refunds SELECT 1, id FROM orders WHERE id > 2; ANALYZE""")  # fmt: skip
    tables = SOUND | {"refunds": via("order_id", "orders")}
    assert "proved on a sample of refunds" in " ".join(declaring(url, tables).notes)
    execute(url, "UPDATE refunds SET shop_id = 2 WHERE order_id > 19000")
    with pytest.raises(SetupError, match=r"tables\.refunds"):
        declaring(url, tables)


@pytest.mark.parametrize(
    ("table", "rule", "warning"),
    [
        ("carts", OWN | {"where": "id = NULL"}, "no row meets its condition `id = NULL`"),
        ("notes", {"any": [via("subject_id", "orders", where="subject_type = 'order'")]}, "no row meets"),
        ("alerts", via("user_id", "users"), "shows 1 row to several"),
        ("carts", OWN | {"hidden": ["idd"]}, "so the table can't be queried"),
    ],
)
def test_a_rule_that_is_probably_a_mistake_earns_a_warning(url, declaring, table, rule, warning):
    execute(
        url, SHOP + "CREATE TABLE alerts (user_id int REFERENCES users); INSERT INTO alerts VALUES (1), (2)"
    )
    assert warning in " ".join(declaring(url, SOUND | {table: rule}).warnings)


def test_a_leak_is_found_though_another_check_of_its_table_fails(url, declaring):
    execute(url, SHOP + r"""ALTER TABLE refunds ADD log json DEFAULT '{"key": "\u0000"}'""")
    with pytest.raises(SetupError, match=r"tables\.refunds: `shared: true` shows"):
        declaring(url, SOUND | {"refunds": {"shared": True, "hidden": ["log.key"]}})
