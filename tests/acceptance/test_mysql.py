"""A MySQL source from `descant init` to a checked answer, through real processes."""

import subprocess

import pytest
import yaml

from tests.support.mysql_servers import TESTED, mysql_server, reader, run, scratch_database
from tests.support.scripts import brain, call, delegate, query, report_cells, sent
from tests.support.stack import running_stack

SHOP = """
    CREATE TABLE orgs (id int PRIMARY KEY, name varchar(40), time_zone varchar(40));
    CREATE TABLE orders (id int PRIMARY KEY, org_id int, status varchar(9), total_cents int unsigned,
        details json, api_token varchar(40), is_deleted tinyint(1), created_at datetime,
        FOREIGN KEY (org_id) REFERENCES orgs (id)) COMMENT 'What shoppers bought.';
    INSERT INTO orgs VALUES (1, 'Acme', 'Asia/Tokyo'), (2, 'ZZB', 'Europe/London');
    INSERT INTO orders WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 600)
    SELECT i, 1 + i % 2, IF(i % 2, 'ZZB', ELT(1 + i % 3, 'paid', 'open', 'void')), 100,
        JSON_OBJECT('channel', IF(i % 2, 'ZZB', 'web')), CONCAT('ZZH', i), i > 590,
        DATE_FORMAT(NOW(), '%Y-%m-01 20:00') - INTERVAL 9 DAY FROM n
"""


def figures(run):
    return [(each["text"], each["verified"]) for each in run["figures"]]


@pytest.mark.parametrize("kind", TESTED)
def test_from_init_to_an_answer_and_an_export(kind, tmp_path, postgres_url, redis_url):
    with (
        mysql_server(kind) as root,
        scratch_database(root) as url,
        reader(url) as own,
        running_stack(tmp_path, postgres_url, redis_url, ("worker", "web"), DESCANT_QUERY_ROWS=100) as stack,
    ):
        run(url, SHOP)
        stack.env["SHOP_URL"] = own
        choices = ("--name", "shop", "--yes", "--tenant", "acme", "--timestamps", "UTC")
        said = stack.descant("init", own, *choices, cwd=tmp_path, stdin=subprocess.DEVNULL).stdout
        assert "**295** last month" in said
        file = yaml.safe_load((tmp_path / "descant.yaml").read_text())
        file["tenants"]["acme"]["members"] = {"admin@acme.example": "admin"}
        stack.apply(yaml.safe_dump(file))
        stack.descant("wiki", "build")
        assert "is read-only" in stack.descant("doctor", check=False).stdout

        acme = stack.client("acme")
        stack.script = brain(delegate("SELECT SUM(total_cents) FROM orders", source="shop"), report_cells)
        answer = acme.ask("What do the orders come to, by status and channel?")
        assert figures(answer) == [("29500", True)]
        told = "".join(map(sent, stack.requests))
        for words in (
            "MySQL 8 and MariaDB",
            "querying-mysql",
            "What shoppers bought",
            "void",
            "details.channel",
        ):
            assert words in told
        assert not any(words in told for words in ("ZZB", "ZZH", "api_token"))

        stack.script = brain(query("SELECT 900 FROM orders LIMIT 1", "shop"), *[report_cells] * 3)
        assert figures(acme.ask("How many?")) == [("900", False)]

        export = call("export", result="r1", format="csv", name="orders")
        stack.script = brain(
            query("SELECT id, created_at FROM orders", "shop"), export, call("finalize", answer="Here.")
        )
        acme.ask("Export them", conversation := acme.conversation())
        [file] = acme.http.get(f"conversations/{conversation}/artifacts").json()["results"]
        lines = acme.http.get(file["url"]).raise_for_status().text.splitlines()
        assert len(lines) == 296 and "05:00:00" in lines[1]
        assert "Traceback" not in stack.logs()
