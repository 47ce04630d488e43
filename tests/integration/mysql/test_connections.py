import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlsplit

import pytest

from datasources.stores.errors import QueryFailed, Unavailable
from datasources.stores.mysql import connections
from datasources.stores.protocol import Limits, Viewer
from tests.support.mysql_servers import connect, reader, run, scratch_database
from tests.support.toy_sql import ask
from tests.support.waiting import eventually
from workspace.runtime.stop import Stop, Stopped

ENDLESS = "SELECT sum(a.id + f.id), 'endless' FROM events a, events b, events c, events d, events e, events f"
RUNNING = (
    "SELECT id FROM information_schema.processlist WHERE info LIKE '%endless%' AND id <> connection_id()"
)
NOTES = "CREATE TABLE notes (id int PRIMARY KEY, org int, body text); INSERT INTO notes VALUES (1, 1, 'a')"
RULES = {"notes": {"tenant": "org"}}


def test_stopping_cancels_the_query_on_the_server(store, toy_url):
    stop = Stop()
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(store.execute, store.guard(ENDLESS, Viewer(1)), Limits(), stop)
        eventually(lambda: run(toy_url, RUNNING))
        stop.set("cancelled by the user")
        with pytest.raises(Stopped, match="cancelled by the user"):
            running.result(timeout=20)
    eventually(lambda: not run(toy_url, RUNNING), 10)
    assert ask(store, "SELECT 1").rows == [[1]]


def test_time_limits_end_the_query(store, toy_url):
    with pytest.raises(Stopped, match="time limit"):
        store.execute(store.guard(ENDLESS, Viewer(1)), Limits(seconds=600), Stop(0.1))
    with pytest.raises(QueryFailed, match=r"stopped after 0\.1 s"):
        ask(store, f"WITH w AS ({ENDLESS}) SELECT * FROM w", limits=Limits(seconds=0.1))
    eventually(lambda: not run(toy_url, RUNNING), 10)


def test_threads_share_a_store_without_sharing_a_tenant(store):
    keys = [1, 2] * 30
    with ThreadPoolExecutor(12) as workers:
        results = workers.map(lambda key: ask(store, "SELECT id FROM tenants", key).rows, keys)
    assert list(results) == [[[key]] for key in keys]


def test_a_connection_lost_in_mid_query_is_unavailable(store, toy_url):
    with ThreadPoolExecutor(1) as worker:
        running = worker.submit(ask, store, ENDLESS)
        eventually(lambda: run(toy_url, RUNNING))
        run(toy_url, f"KILL {run(toy_url, RUNNING)[0][0]}")
        assert isinstance(running.exception(timeout=20), Unavailable)


def test_dead_connections_are_replaced_unnoticed(url, open_store):
    run(url, NOTES)
    with reader(url) as own:
        store = open_store(own, tables=RULES)
        assert ask(store, "SELECT id FROM notes").rows == [[1]]
        [[id]] = run(
            url, "SELECT id FROM information_schema.processlist WHERE user = %s", [urlsplit(own).username]
        )
        run(url, f"KILL {id}")
        assert ask(store, "SELECT id FROM notes").rows == [[1]]


def test_a_failure_to_connect_names_the_cause_and_not_the_password(url, open_store, closed_port):
    run(url, NOTES)
    parts = urlsplit(url)
    for wrong, words in (
        (parts._replace(netloc=f"root:s3cret@127.0.0.1:{closed_port}"), "refused"),
        (parts._replace(netloc=f"root:s3cret@127.0.0.1:{parts.port}"), "Access denied"),
        (parts._replace(path="/nowhere"), "does not exist"),
    ):
        store = open_store(wrong.geturl(), tables=RULES)
        with pytest.raises(Unavailable, match=words) as raised:
            ask(store, "SELECT 1")
        assert "s3cret" not in str(raised.value)
        assert [finding.level for finding in store.diagnose()] == ["problem"]


def test_a_locked_table_is_unavailable(url, open_store, monkeypatch):
    monkeypatch.setitem(connections.SETTINGS, "lock_wait_timeout", "1")
    run(url, NOTES)
    store = open_store(url, tables=RULES)
    store.tables()
    with connect(url) as blocker:
        blocker.query("LOCK TABLES notes WRITE")
        with pytest.raises(Unavailable, match="locked"):
            ask(store, "SELECT id FROM notes")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    path = tmp_path_factory.mktemp("tls") / "server.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ours -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", path, "-out", path], check=True, capture_output=True)
    return path


@pytest.fixture(scope="module")
def unusual_url(mysql_servers, server_kind, certificate):
    """A server whose own settings would change what a query means."""
    root = mysql_servers(
        server_kind,
        f"--ssl-cert={certificate}",
        f"--ssl-key={certificate}",
        "--lower-case-table-names=1",
        "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH",
        "--character-set-server=gbk",
        "--collation-server=gbk_chinese_ci",
        "--default-time-zone=+05:00",
        "--transaction-isolation=SERIALIZABLE",
        "--group-concat-max-len=4",
    )
    with scratch_database(root) as url:
        run(
            url,
            "CREATE TABLE Notes (id int PRIMARY KEY, org char(5), body text, secret text, at timestamp NULL); "
            "INSERT INTO Notes VALUES (1, 'a', '縗\\', 'ZZH', '2026-01-01 05:00'), (2, 'b', 'ZZB', 'ZZH', NULL)",
        )
        yield url


def test_the_servers_own_settings_change_nothing(unusual_url, open_store):
    store = open_store(unusual_url, tables={"Notes": {"tenant": "org", "hidden": ["secret"]}})
    query = """SELECT N.id, "secret", group_concat(body, body), at FROM NOTES n WHERE body IN ('縗\\\\', ') OR 1 -- ')"""
    with connect(unusual_url) as writer:
        writer.begin()
        writer.query("UPDATE notes SET body = 'locked'")
        assert ask(store, query, "a").rows == [[1, "secret", "縗\\縗\\", "2026-01-01T00:00:00+00:00"]]
    assert ask(store, "WITH NOTES AS (SELECT 7) SELECT * FROM notes", "a").rows == [[7]]


def test_tls(unusual_url, open_store, certificate):
    def asked(options, host="127.0.0.1"):
        store = open_store(own.replace("127.0.0.1", host) + options, tables={"notes": {"tenant": "org"}})
        return ask(store, "SELECT id FROM notes", "a").rows

    trusted = f"ssl-ca={quote(str(certificate))}"
    with reader(unusual_url) as own:
        run(unusual_url, f"ALTER USER {urlsplit(own).username} REQUIRE SSL")
        for options in ("", "?ssl-mode=REQUIRED", f"?ssl-mode=VERIFY_IDENTITY&{trusted}"):
            assert asked(options) == [[1]]
        assert asked(f"?{trusted}", "localhost") == [[1]]
        for options, host, words in (
            ("?ssl-mode=DISABLED", "127.0.0.1", "Access denied"),
            ("?ssl-mode=VERIFY_CA", "127.0.0.1", "certificate verify failed"),
            (f"?ssl-mode=VERIFY_IDENTITY&{trusted}", "localhost", "Hostname mismatch"),
            ("?ssl-ca=missing.pem", "127.0.0.1", "TLS file"),
        ):
            with pytest.raises(Unavailable, match=words):
                asked(options, host)


def test_required_tls_is_never_given_up(mysql_servers, open_store):
    store = open_store(mysql_servers("mariadb") + "?ssl-mode=REQUIRED", tables=RULES)
    with pytest.raises(Unavailable, match="SSL is required"):
        ask(store, "SELECT 1")
