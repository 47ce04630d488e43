"""`descant init`, attended and not. The tutorial's test follows it to a widget."""

import os
import pty
import signal
import subprocess

import psycopg
import pytest
import yaml

from tests.support.databases import scratch_database
from tests.support.stack import DESCANT, running_stack
from tests.support.waiting import eventually

SHOP = """
    CREATE TABLE orgs (id int PRIMARY KEY, name text, time_zone text);
    CREATE TABLE countries (code text PRIMARY KEY, name text);
    CREATE TABLE orders (id int PRIMARY KEY, org_id int REFERENCES orgs,
        country text REFERENCES countries, placed_at timestamp);
    INSERT INTO orgs VALUES (1, 'Acme ${HOME}', 'Europe/London'), (2, 'Birch', 'Berlin'), (3, 'Birch', NULL);
    INSERT INTO countries VALUES ('GB', 'Britain');
    INSERT INTO orders SELECT n, 1 + n % 2, 'GB',
        date_trunc('month', now()) - interval '9 days' FROM generate_series(1, 25) n
"""


@pytest.fixture(scope="module")
def stack(tmp_path_factory, postgres_url, redis_url):
    with running_stack(tmp_path_factory.mktemp("init"), postgres_url, redis_url, ("worker",)) as stack:
        yield stack


@pytest.fixture(scope="module")
def shop(postgres_url):
    with scratch_database(postgres_url) as url:
        with psycopg.connect(url) as database:
            database.execute(SHOP)
        yield url


def is_untouched(stack, folder):
    counts = "SELECT (SELECT count(*) FROM stores_source) + (SELECT count(*) FROM tenants_tenant)"
    return stack.sql(counts) == [(0,)] and not list(folder.iterdir())


def attended(stack, folder, *arguments):
    keyboard, terminal = pty.openpty()
    command, pipe = [*DESCANT, "init", *arguments], subprocess.PIPE
    process = subprocess.Popen(
        command, stdin=terminal, stdout=pipe, stderr=pipe, cwd=folder, env=stack.env, text=True
    )
    os.close(terminal)
    return process, keyboard


def test_each_mistake_is_one_line_and_changes_nothing(stack, shop, postgres_url, closed_port, tmp_path):
    with scratch_database(postgres_url) as flat:
        with psycopg.connect(flat) as database:
            database.execute(
                "CREATE TABLE notes (id int PRIMARY KEY, body text); INSERT INTO notes VALUES (1, 'a')"
            )
        for arguments, env, words in [
            (["db.example/app"], {}, "must start with"),
            ([f"postgresql://me:hunter2@127.0.0.1:{closed_port}/app"], {}, "refused"),
            ([shop], {"ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY is not set"),
            ([shop], {"ANTHROPIC_API_KEY": "wrong-0123456789"}, "rejected the key"),
            ([shop, "--key-file", "descant.yaml"], {}, "a file of its own"),
            ([flat], {}, "No column names a tenant"),
            ([shop], {}, "Name a tenant with --tenant"),
            ([shop, "--tenant", "birch"], {}, "Several tenants are called that: 2, 3"),
            ([shop, "--timestamps", "localtime"], {}, "--timestamps takes"),
            ([shop, "--tenant", "1", "--timezone", "localtime"], {}, "--timezone takes"),
        ]:
            done = stack.descant(
                "init", *arguments, env=env, cwd=tmp_path, check=False, stdin=subprocess.DEVNULL
            )
            *progress, line = done.stderr.splitlines()
            assert (done.returncode, words in line, "hunter2" in line) == (1, True, False), done.stderr
            assert all(each.endswith("…") for each in progress) and is_untouched(stack, tmp_path)


def test_ctrl_c_while_it_saves_leaves_nothing_half_applied(stack, shop, tmp_path):
    with psycopg.connect(stack.database_url) as blocker:
        blocker.execute("LOCK metrics_metric IN EXCLUSIVE MODE")  # The source and tenant are saved by then.
        process, keyboard = attended(stack, tmp_path, shop, "--yes", "--tenant", "1", "--timestamps", "UTC")
        waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 'metrics_metric'::regclass"
        eventually(lambda: stack.sql(waiting))
        process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    os.close(keyboard)
    assert (process.returncode, errors.splitlines()[-1]) == (130, "descant: Stopped. Nothing was changed.")
    assert is_untouched(stack, tmp_path)


def test_the_operators_answers_are_in_an_ordinary_file_that_is_not_overwritten(stack, shop, tmp_path):
    process, keyboard = attended(stack, tmp_path, shop, "--name", "shop")
    answers = ["y", "Mars", "UTC", "y", "nobody", "acme ${home}", "", "y"]
    os.write(keyboard, "\n".join(answers).encode() + b"\n")
    said, errors = process.communicate(timeout=120)
    os.close(keyboard)
    assert process.returncode == 0 and "Orders: **12** last month" in said, errors
    written = (tmp_path / "descant.yaml").read_text()
    source, [tenant] = (file := yaml.safe_load(written))["sources"]["shop"], file["tenants"].values()
    assert (source["url"], source["timestamps"], source["tables"]["countries"]["shared"]) == (
        "${SHOP_URL}",
        "UTC",
        True,
    )
    assert tenant == {"name": "Acme $ {HOME}", "timezone": "Europe/London", "sources": {"shop": "1"}}
    rehearsed = stack.descant("apply", "descant.yaml", "--dry-run", env={"SHOP_URL": shop}, cwd=tmp_path)
    assert "There is nothing to change." in rehearsed.stdout

    for more, words in (([], "descant.yaml exists"), (["--file", "b.yaml"], "The source `shop` exists")):
        again = stack.descant(
            "init", shop, "--name", "shop", "--yes", "--tenant", "2", *more, cwd=tmp_path, check=False
        )
        assert words in again.stderr
    assert [each.read_text() for each in tmp_path.iterdir()] == [written]
