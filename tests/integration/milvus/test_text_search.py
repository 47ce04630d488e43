"""Search by text needs the model that made the vectors."""

from contextlib import closing

import pytest

from datasources.stores.errors import Refused
from datasources.stores.milvus.survey import MilvusSurvey
from datasources.stores.policy import Policy
from tests.support.toy_milvus import TEXT, ask, connect, create
from workspace.knowledge import embedding

ROWS = [
    {"org": "acme", "title": "When is rent due?", "body": "On the first of each month."},
    {"org": "acme", "title": "Can I bring my dog?", "body": "Yes, with a deposit."},
    {"org": "birch", "title": "Are pets allowed?", "body": "Only small ones."},
]
TABLES = {"faqs": {"tenant": "org"}}
SEARCH = {"collection": "faqs", "text": "Are pets allowed?", "fields": ["title"]}


@pytest.fixture(scope="module")
def urls(milvus_url):
    """Of a database whose vectors are the default model's, and of one with others of the same size."""
    vectors = embedding.embed(embedding.DEFAULT_MODEL, [f"{row['title']}\n{row['body']}" for row in ROWS])
    for name, step in (("default_model", 1), ("other_model", -1)):
        with closing(connect(milvus_url)) as client:
            client.create_database(name)
        with closing(connect(f"{milvus_url}/{name}")) as client:
            rows = [row | {"vec": vector[::step]} for row, vector in zip(ROWS, vectors, strict=True)]
            create(client, "faqs", dict.fromkeys(ROWS[0], TEXT), rows)
    return f"{milvus_url}/default_model", f"{milvus_url}/other_model"


def test_it_finds_the_tenants_nearest_meaning(urls, open_store):
    store = open_store(urls[0], tables=TABLES, embedding_model=embedding.DEFAULT_MODEL)
    result = ask(store, SEARCH)
    assert result.columns == ["id", "title", "distance"]
    assert [title for _, title, _ in result.rows] == ["Can I bring my dog?", "When is rent due?"]
    assert not store.tables()[0].comment


def test_without_a_model_it_is_off_and_everyone_is_told(urls, open_store):
    store = open_store(urls[0], tables=TABLES)
    with pytest.raises(Refused, match="`embedding_model: "):
        ask(store, SEARCH)
    assert "Search by `text` is off" in store.tables()[0].comment
    assert f"`embedding_model: {embedding.DEFAULT_MODEL}`" in store.diagnose()[1].text


def test_the_model_is_tried_on_stored_text(urls, open_store):
    for url, level, guess in zip(urls, ("ok", "problem"), (embedding.DEFAULT_MODEL, None), strict=True):
        finding = open_store(url, tables=TABLES, embedding_model=embedding.DEFAULT_MODEL).diagnose()[1]
        assert (finding.level, "vectors of `faqs`" in finding.text) == (level, True)
        with closing(MilvusSurvey(url, Policy(owner="operator"))) as survey:
            assert survey.guess_embedding_model() == guess


def test_a_model_of_another_size_is_a_problem(open_store):
    finding = open_store(
        tables={"faqs": {"shared": True}}, embedding_model=embedding.DEFAULT_MODEL
    ).diagnose()[1]
    assert (finding.level, "gives 384 dimensions" in finding.text) == ("problem", True)
