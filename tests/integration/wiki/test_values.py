"""What a new analyst would look up first is on the page: codes, labels and units, from the tenant's own rows."""

import time
from contextlib import closing

import psycopg

from agents.wiki import first_use, upkeep
from agents.wiki.outline import outline_of
from config.ops.console import indexing
from datasources.stores.models import Source
from tests.support import toy_milvus, toy_mongo
from workspace.knowledge import ranking
from workspace.knowledge.models import Page
from workspace.knowledge.search import Question

PARTIES = """
CREATE TABLE parties (
    id int PRIMARY KEY, org int, party_role_code text, status int, fee_cents int, skills text[], extras jsonb,
    name text, email text, notes text, gate_code text, signing_key text, ref text, grade text
);
INSERT INTO parties SELECT n, 1, (ARRAY['PH', 'AG'])[n % 2 + 1], n % 3, 100, '{gas,oil}',
    '{"plan": {"tier": "gold"}, "api_token": "ZZS"}', 'ZZS', 'ZZS', 'ZZS', 'ZZS', 'ZZS', 'sk_ZZS4a9f8c7b', 'ZZH'
FROM generate_series(1, 12) n;
INSERT INTO parties (id, org, party_role_code) VALUES (99, 2, 'ZZB');
CREATE TABLE visits AS SELECT 1 AS org, 'done' AS status;
"""
RULES = {
    "parties": {"tenant": "org", "hidden": ["grade"], "labels": {"status": {"1": "sent", "7": "void"}}},
    "visits": {"tenant": "org"},
}


def test_a_page_lists_the_tenants_own_codes_with_labels_and_units_and_nothing_private(wiki):
    wiki.sql(PARTIES)
    wiki.apply(tables=RULES)
    page = wiki.page("parties")
    assert {
        "- status int: 1 = sent, 7 = void",
        "- fee_cents int, in cents: divide by 100",
        '- party_role_code: "AG", "PH"',
        "- status: 0, 1 = sent, 2",
        '- skills: "gas", "oil"',
        '- extras.plan.tier string: "gold"',
    } <= set(page.splitlines())
    assert "ZZ" not in page
    assert '- party_role_code: "ZZB"' in wiki.page("parties", "birch")
    assert "PH" not in wiki.page("parties", "birch")

    by_value = [ranking.search(wiki.reader(slug), Question("gold", None), 5) for slug in ("acme", "birch")]
    assert (by_value[0][0].table, by_value[1]) == ("parties", [])

    wiki.sql("ALTER TABLE parties DROP party_role_code")
    wiki.refresh()
    assert "party_role_code" not in wiki.page("parties")


def test_a_locked_table_delays_one_look_by_a_moment_and_upkeep_completes_it(wiki, monkeypatch):
    wiki.sql(PARTIES)
    wiki.apply(tables=RULES)
    monkeypatch.setattr(first_use, "TABLE_SECONDS", 1)
    reader, scopes = wiki.reader(), wiki.scopes()
    with psycopg.connect(wiki.url) as locking:
        locking.execute("LOCK parties")
        started = time.monotonic()
        first_use.look_up(scopes, outline_of(reader).unsampled, seconds=0.1)
        assert time.monotonic() - started < 0.9
        assert '"done"' in wiki.page("visits")
        assert "PH" not in wiki.page("parties")
        assert not outline_of(reader).unsampled
    upkeep.refresh()
    assert '"PH"' in reader.read("parties")[1]
    assert not Page.objects.filter(tenant__slug="birch").exists()


def test_a_command_samples_only_a_few_tenants_and_the_rest_follow_at_first_use(wiki, monkeypatch):
    wiki.sql(PARTIES)
    wiki.apply(tables=RULES)
    monkeypatch.setattr(indexing, "SAMPLED_TENANTS", 1)
    assert indexing.build(Source.objects.all(), sample_again=False)[1] == []
    assert set(Page.objects.filter(layer=Page.Layer.SAMPLE).values_list("tenant__slug", flat=True)) == {
        "acme"
    }
    assert "ZZB" in wiki.page("parties", "birch")


def test_mongo_pages_list_codes_and_labels_at_dotted_paths(wiki, mongo_url):
    deal = {
        "org": 1,
        "stage": {"code": 2},
        "lines": [{"kind": "part", "price_cents": 5}],
        "risk": {"level": "ZZH"},
    }
    with toy_mongo.connect(mongo_url) as mongo:
        mongo["wiki"]["deals"].insert_many([deal, {"org": 2, "lines": [{"kind": "ZZB"}], "tags": ["ZZB"]}])
    labels = {"stage.code": {"2": "won", "3": "lost"}}
    rule = {"tenant": "org", "hidden": ["risk.level"], "labels": labels}
    wiki.apply(kind="mongo", url=toy_mongo.url_of(mongo_url, "wiki"), tables={"deals": rule})
    page = wiki.page("deals")
    assert {
        "- stage.code: 2 = won, 3 = lost",
        "- stage.code int: 2 = won",
        '- lines.kind string: "part"',
        "- lines.price_cents int, in cents: divide by 100",
    } <= set(page.splitlines())
    assert "ZZ" not in page


def test_milvus_pages_list_codes_and_labels(wiki, milvus_url):
    fields = {
        "org": toy_milvus.WHOLE,
        "topic": toy_milvus.TEXT,
        "meta": {"datatype": toy_milvus.DataType.JSON},
    }
    rows = [
        {"org": 1, "topic": "pk", "meta": {"lang": "de"}},
        {"org": 2, "topic": "ZZB", "meta": {"lang": "ZZB"}},
    ]
    with closing(toy_milvus.connect(milvus_url)) as client:
        toy_milvus.create(client, "wiki_faqs", fields, rows)
    rule = {"tenant": "org", "labels": {"topic": {"pk": "parking"}}}
    wiki.apply(kind="milvus", url=milvus_url, tables={"wiki_faqs": rule})
    page = wiki.page("wiki_faqs")
    assert {'- topic varchar: "pk" = parking', '- meta.lang string: "de"'} <= set(page.splitlines())
    assert "ZZ" not in page
