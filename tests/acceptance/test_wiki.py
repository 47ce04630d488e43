"""Pages that write themselves, people's own, and what of them reaches a model."""

import json

import psycopg
import pytest
from bson import ObjectId

from agents.evals.scripted import Call, Say
from tests.support import toy_mongo
from tests.support.client import of_type
from tests.support.databases import scratch_database
from tests.support.scripts import brain, call, delegate, finalize, is_clone, query, sent
from tests.support.waiting import eventually

SHOP = """
CREATE TABLE orders (id int PRIMARY KEY, org int, total numeric, margin_zzh numeric, extras jsonb);
CREATE TABLE lines (id int PRIMARY KEY, order_id int REFERENCES orders, sku text);
CREATE TABLE payroll_zzh (id int, order_id int REFERENCES orders);
COMMENT ON TABLE orders IS 'Purchases. Profit is in margin_zzh';
COMMENT ON COLUMN orders.total IS 'in euros, with tax';
INSERT INTO orders VALUES (1, 1, 10, 7771, '{"giftwrap": true}'), (2, 2, 8882, 7771, '{"zzb_key": "ZZB"}');
"""
COMPANY = """
sources:
  shop:
    kind: postgres
    url: {shop}
    tables:
      orders: {{tenant: org, hidden: [margin_zzh{also_hidden}]}}
      lines: {{via: {{column: order_id, table: orders, key: id}}}}
  chats:
    kind: mongo
    url: {chats}
    tables:
      threads: {{tenant: org, hidden: [author.pin_zzh]}}
  erp: {{kind: postgres, url: "{erp}", owner: gorse}}
tenants:
  fir:
    name: Fir
    sources: {{shop: 1, chats: 1}}
    members: {{admin@fir.example: admin}}
  gorse:
    name: Gorse
    sources: {{shop: 2, chats: 2}}
    members: {{admin@gorse.example: admin}}
"""
WIDE = ", ".join(f"reading_{n} numeric" for n in range(499))
ERP = [
    *(
        f"CREATE TABLE zzb_ledger_{n} (id int PRIMARY KEY, amount numeric, booked_on date)"
        for n in range(399)
    ),
    f"CREATE TABLE zzb_turbine_telemetry ({WIDE}, blade_vibration numeric)",
]
GLOSSARY = "\ufeff# Glossary\r\n\r\n## Refunds\r\n\r\nA buyer can get their money back for 45 days, less a fee of 3.5%.\r\n"


@pytest.fixture(scope="module")
def urls(shared_stack, postgres_url, mongo_url):
    with toy_mongo.connect(mongo_url) as mongo:
        mongo["chats"]["threads"].insert_many(
            [
                {"_id": ObjectId(), "org": 1, "author": {"nickname": "Al", "pin_zzh": "ZZH"}},
                {"_id": ObjectId(), "org": 2, "zzb_field": "ZZB"},
            ]
        )
    with scratch_database(postgres_url) as shop, scratch_database(postgres_url) as erp:
        for url, statements in ((shop, SHOP), (erp, ";".join(ERP))):
            with psycopg.connect(url) as database:
                database.execute(statements)
        urls = {"shop": shop, "erp": erp, "chats": toy_mongo.url_of(mongo_url, "chats")}
        shared_stack.apply(COMPANY.format(**urls, also_hidden=""))
        folder = shared_stack.home / "pages"
        (folder / "tables" / "shop").mkdir(parents=True)
        (folder / "glossary.md").write_text(GLOSSARY, newline="")
        (folder / "tables" / "shop" / "lines.md").write_text("A sku that starts with X is a sample.")
        (private := shared_stack.home / "targets.md").write_text("ZZB: Gorse's refunds take 8882 days.")
        shared_stack.descant("wiki", "add", folder)
        shared_stack.descant("wiki", "add", private, "--tenant", "gorse")
        yield urls


@pytest.fixture
def fir(stack, urls):
    return stack.client("fir")


def page(client, path):
    return client.http.get(f"wiki/pages/{path}").raise_for_status().json()["text"]


def search(client, text):
    return client.http.get("wiki/search", params={"q": text}).raise_for_status().json()


def test_apply_builds_pages_from_the_catalog_and_from_each_tenants_rows(stack, fir):
    assert page(fir, "tables/shop/orders.md").splitlines() == [
        "# orders",
        "Purchases. Profit is in …",
        "Referenced by: lines.order_id",
        "- id int, primary key",
        "- org int",
        "- total numeric: in euros, with tax",
        "- extras jsonb",
        "Fields found in a sample:",
        "- extras object",
        "- extras.giftwrap bool",
    ]
    assert "ON lines.order_id = orders.id\n" in page(fir, "lines")
    assert "- sku text\nA sku that starts with X" in page(fir, "lines")
    assert "author.nickname string" in page(fir, "threads")
    assert "zzb_field" in page(stack.client("gorse"), "threads")
    assert "nickname" not in page(stack.client("gorse"), "threads")


def test_search_finds_by_meaning(fir):
    found = search(fir, "reimbursement deadline")
    assert found["mode"] == "hybrid"
    assert {key: found["results"][0][key] for key in ("path", "source", "table")} == {
        "path": "glossary.md",
        "source": None,
        "table": None,
    }
    assert [search(fir, "sku")["results"][0][key] for key in ("source", "table")] == ["shop", "lines"]
    assert fir.http.get("wiki/search?q=").status_code == 400
    assert search(fir, "\x00 ' \\ & | ! 客户名称")["mode"] == "hybrid"


def test_no_model_is_sent_another_tenants_values_or_fields_or_hidden_ones(stack, fir):
    gorse = stack.client("gorse")
    gorse.http.put("files/memory/a.md", json={"content": "ZZB memory"})
    gorse.http.put("files/shared/memory/b.md", json={"content": "ZZB shared"})
    stack.script = brain(query("SELECT total FROM orders", "shop"), finalize("ZZB refunds."))
    gorse.ask("Always tell me about orders, threads, ledgers and refunds, ZZB")
    stack.model.requests.clear()

    everything = [
        Call("research", {"question": "orders threads ledger turbine refunds payroll margin"}),
        Call("wiki_grep", {"pattern": "."}),
        *(
            Call("wiki_read", {"path": path})
            for path in ("targets.md", "orders", "threads", "ledger", "payroll")
        ),
        Call("query", {"source": "shop", "query": "SELECT total FROM orders"}),
        Call("query", {"source": "shop", "query": "SELECT * FROM orders"}),
        Call("query", {"source": "shop", "query": "SELECT margin FROM payroll"}),
        Call("query", {"source": "chats", "query": {"collection": "threads", "pipeline": []}}),
    ]
    files = [
        Call("find_files"),
        Call("find_files", {"pattern": "."}),
        Call("read_file", {"path": "memory/a.md"}),
    ]
    tasks = Call(
        "delegate", {"tasks": [{"source": name, "goal": "Refunds and ledgers"} for name in ("shop", "chats")]}
    )
    stack.script = brain(
        Say(calls=[*everything, *files, tasks]),
        finalize("Done."),
        clone=lambda prompt: Say("Seen.") if prompt.calls_so_far else Say(calls=everything),
    )
    assert fir.ask("Tell me about orders, threads, ledgers and refunds")["status"] == "done"
    assert len(stack.model.requests) == 7
    for prompt in stack.model.requests:
        for canary in ("zzb", "zzh", '"8882', " 8882", '"7771', "gorse"):
            assert canary not in sent(prompt).lower()
    assert "giftwrap" in stack.requests[0].turn_text


def test_the_last_of_400_tables_is_found_on_a_thin_prompt(stack, urls):
    stack.script = brain(
        delegate("Average the blade vibration of the turbines", source="erp"),
        finalize("Done."),
        clone=lambda _: Say("No."),
    )
    stack.client("gorse").ask("What is the average blade vibration of our turbines?")
    for prompt in stack.requests[:2]:
        assert "# zzb_turbine_telemetry" in prompt.turn_text
        assert "- blade_vibration numeric" in prompt.turn_text
        assert len(sent(prompt).encode()) / 4 < 12_000


def test_a_passage_given_up_front_is_citable_and_is_not_given_twice(stack, fir):
    conversation = fir.conversation()
    stack.script = brain(finalize("The fee is 3.5% [r1]."))
    run = fir.ask("What is the fee for refunds?", conversation)
    assert [(figure["text"], figure["verified"]) for figure in run["figures"]] == [("3.5%", True)]
    assert run["citations"][0]["rows"][0][0] == "glossary.md"
    assert "glossary.md" in str(of_type(fir.events(conversation), "research"))
    fir.ask("And is there always a fee for refunds?", conversation)
    assert stack.requests[-1].turn_text.startswith("<now>")


def test_a_short_glossary_is_given_whole_whatever_the_words_and_uses_up_no_id(stack, fir):
    stack.script = brain(delegate("SELECT sum(total) FROM orders", source="shop"), finalize("10 [r1]."))
    assert fir.ask("Wie hoch war der Umsatz?")["citations"][0]["rows"] == [["10"]]
    for prompt in stack.requests[:2]:
        assert "# Glossary\n\n## Refunds\n\nA buyer can get their money back" in prompt.turn_text


def test_research_for_an_undefined_term_repeats_no_page_and_says_so(stack, fir):
    research = call("research", question="What is the glossary definition of a platinum order?")
    stack.script = brain(
        research,
        delegate("Count them", source="shop"),
        finalize("Done."),
        clone=lambda prompt: Say("No.") if prompt.calls_so_far else research,
    )
    fir.ask("How many platinum orders?")
    for prompt in (stack.requests[1], stack.requests[3]):
        assert prompt.tool_results[-1].startswith("Nothing more found.")


def test_a_clones_report_has_each_query_beside_its_result(stack, fir):
    sql = "SELECT avg(total) AS mean FROM orders"
    stack.script = brain(delegate(sql, source="shop"), finalize("Done."))
    fir.ask("What is the mean order?")
    assert f'["10"]\nThe query of r1: {sql}' in stack.requests[-1].tool_results[-1]


def test_grep_is_safe_and_read_pages(stack, urls):
    stack.script = brain(
        Say(
            calls=[
                Call("wiki_grep", {"pattern": r"((\w+\s?)*)*!$"}),
                Call("wiki_grep", {"pattern": r"(a)\1"}),
                Call("wiki_grep", {"pattern": "BLADE", "under": "tables/erp"}),
                Call("wiki_read", {"path": "zzb_turbine_telemetry"}),
                Call("wiki_read", {"path": "zzb_turbine_telemetry", "line": 501}),
            ]
        ),
        finalize("Done."),
    )
    stack.client("gorse").ask("Look around")
    slow, invalid, found, start, end = stack.requests[-1].tool_results
    assert (slow, found) == (
        "No line matches.",
        "tables/erp/zzb_turbine_telemetry.md:501: - blade_vibration numeric",
    )
    assert "not valid" in invalid
    assert "It goes on at line" in start
    assert "blade_vibration" in end


def test_describing_and_rebuilding(stack, fir, urls):
    def script(prompt):
        assert is_clone(prompt)
        if "orders" in prompt.question and not prompt.calls_so_far:
            return query("SELECT total FROM orders", "shop")
        return Say(
            f"- Seen: {json.dumps(prompt.tool_results[-1][-6:]) if prompt.calls_so_far else 'nothing'}"
        )

    stack.script = script
    build = ("wiki", "build", "--source", "shop", "--describe")
    unconfirmed = stack.descant(*build, check=False, input="")
    assert "4 descriptions for 2 tenants, for about $0.01" in unconfirmed.stdout
    assert (unconfirmed.returncode, stack.requests) == (1, [])
    assert "Wrote 4 descriptions" in stack.descant(*build, "--yes").stdout
    assert "8882" in page(stack.client("gorse"), "orders")
    assert "Seen" in page(fir, "orders")
    assert "8882" not in page(fir, "orders")

    untouched = "SELECT c.id FROM knowledge_chunk c, knowledge_page p WHERE p.id = page_id AND p.table = 'orders' ORDER BY 1"
    before = stack.sql(untouched)
    with psycopg.connect(urls["shop"]) as database:
        database.execute("ALTER TABLE lines ADD quantity int")
    assert "shop: 2 pages, 0 changed" in stack.descant("wiki", "build", "--source", "shop").stdout
    assert "now shows lines.quantity" in stack.apply(COMPANY.format(**urls, also_hidden="")).stdout
    rebuilt = stack.descant(*build, "--yes", "--tenant", "fir").stdout
    assert "shop: 2 pages, 0 changed, 0 removed; 4 samples, 0 changed" in rebuilt
    assert "Wrote 1 description," in rebuilt
    assert stack.sql(untouched) == before
    assert "- quantity int" in page(fir, "lines")
    assert "A sku that starts with X" in page(fir, "lines")

    stack.apply(COMPANY.format(**urls, also_hidden=", total"))
    assert "total" not in page(fir, "orders")
    assert "Seen" not in page(fir, "orders")
    assert "A sku that starts with X" in page(fir, "lines")


def test_workers_embed_what_another_model_embedded(stack, fir):
    stale = "SELECT count(*) FROM knowledge_embedding WHERE model = 'old'"
    for table, column in (("knowledge_embedding", "model"), ("knowledge_chunk", "embedded_with")):
        stack.sql(
            f"UPDATE {table} SET {column} = 'old' FROM knowledge_page p WHERE p.id = page_id AND path = 'glossary.md'"
        )
    eventually(lambda: stack.sql(stale) == [(0,)])
    assert search(fir, "reimbursement deadline")["results"][0]["path"] == "glossary.md"
