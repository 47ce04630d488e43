"""The database's own row security never turns into a silent zero."""

import secrets

import pytest
from psycopg.conninfo import make_conninfo

from datasources.stores.errors import Refused
from tests.support.toy_postgres import execute
from tests.support.toy_sql import ask

SCHEMA = """
CREATE TABLE invoices (id int PRIMARY KEY, tenant_id int, deleted bool DEFAULT false);
INSERT INTO invoices VALUES (1, 1), (2, 1), (3, 2), (4, NULL);
CREATE TABLE lines AS SELECT id AS invoice_id FROM invoices;
CREATE VIEW billed WITH (security_invoker) AS SELECT id, tenant_id FROM invoices;
CREATE FUNCTION current_tenant() RETURNS int LANGUAGE sql STABLE
  AS $$ SELECT nullif(current_setting('app.tenant_id', true), '')::int $$;
ALTER TABLE invoices ENABLE ROW LEVEL SECURITY;
GRANT USAGE ON SCHEMA public TO PUBLIC; GRANT SELECT ON invoices, lines, billed TO PUBLIC;
"""
TABLES = {
    "invoices": {"tenant": "tenant_id"},
    "lines": {"via": {"column": "invoice_id", "table": "invoices", "key": "id"}},
    "billed": {"tenant": "tenant_id"},
}
OWN = "tenant_id = current_setting('app.tenant_id', true)::int"
SESSION = {"app.tenant_id": "{tenant}"}


@pytest.fixture(scope="module")
def role(postgres_url):
    name = f"reader_{secrets.token_hex(4)}"
    execute(postgres_url, f"CREATE ROLE {name} LOGIN PASSWORD 'secret'")
    return name


@pytest.fixture
def secured(url, role, open_store):
    def open_with(*policies, **keys):
        statements = (f"CREATE POLICY p{n} ON {each}" for n, each in enumerate(policies))
        execute(url, SCHEMA + ";".join(statements).replace("READER", role))
        return open_store(make_conninfo(url, user=role, password="secret"), tables=TABLES, **keys)

    return open_with


def counts(store):
    return [ask(store, f"SELECT count(*) FROM {table}").rows[0][0] for table in TABLES]


@pytest.mark.parametrize(
    ("policies", "session"),
    [
        ([f"invoices USING ({OWN})"], SESSION),
        (["invoices USING (tenant_id = current_tenant())"], SESSION),
        ([f"invoices USING ({OWN} OR current_setting('app.admin', true) = 'on')"], SESSION),
        ([f"invoices USING ({OWN} OR current_setting('app.admin', true) = 'on')"], {"app.admin": "on"}),
        ([f"invoices USING ({OWN})", "invoices FOR SELECT TO READER USING (true)"], {}),
        ([f"invoices USING (current_user = 'READER' OR {OWN})"], {}),
        (["invoices USING (tenant_id = coalesce(current_tenant(), tenant_id))"], {}),
        (["invoices USING (NOT deleted)"], {}),
    ],
)
def test_a_role_that_is_admitted_sees_the_tenants_rows(secured, policies, session):
    store = secured(*policies, session=session)
    assert counts(store) == [2, 2, 2]
    assert not [finding for finding in store.diagnose() if finding.level == "problem"]


@pytest.mark.parametrize(
    ("policies", "session"),
    [
        ([f"invoices USING ({OWN})"], {}),
        ([f"invoices USING ({OWN})"], {"app.tenant": "{tenant}"}),
        (["invoices USING (tenant_id = current_setting('app.tenant_id')::int)"], {}),
        (["invoices USING (tenant_id = current_tenant())"], {}),
        ([f"invoices USING (tenant_id IS NULL OR {OWN})"], {}),
        ([f"invoices USING ({OWN} AND id = current_setting('app.user', true)::int)"], SESSION),
        (["invoices USING (true)", f"invoices AS RESTRICTIVE USING ({OWN})"], {}),
        (["invoices TO postgres USING (true)"], {}),
        (["invoices USING (current_user = 'app')"], {}),
        ([], {}),
    ],
)
def test_one_that_would_see_too_little_is_refused_by_name(secured, policies, session):
    store = secured(*policies, session=session)
    for table in TABLES:
        with pytest.raises(Refused, match="row security"):
            ask(store, f"SELECT count(*) FROM {table}")
    assert any("row security" in each.text for each in store.diagnose() if each.level == "problem")


def test_a_policy_that_leans_on_another_tables_is_followed(secured, url):
    store = secured(f"invoices USING ({OWN})", "lines USING (invoice_id IN (SELECT id FROM invoices))")
    execute(url, "ALTER TABLE lines ENABLE ROW LEVEL SECURITY")
    problems = [finding.text for finding in store.diagnose() if finding.level == "problem"]
    assert any(
        text.startswith("`lines`") and 'session: {app.tenant_id: "{tenant}"}' in text for text in problems
    )


def test_each_transaction_has_its_own_tenants_key(secured):
    store = secured(f"invoices USING ({OWN})", session=SESSION)
    assert [ask(store, "SELECT count(*) FROM invoices", key).rows for key in (1, 2, 1)] == [
        [[2]],
        [[1]],
        [[2]],
    ]
