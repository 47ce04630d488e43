"""Drafts for two applications in other frameworks' styles, judged by the marks in their rows."""

import pytest

from tests.integration.policies.conftest import asked, drafted
from tests.support import toy_mongo
from tests.support.strangers import mongo_app, postgres_app


@pytest.mark.parametrize("app", [postgres_app, mongo_app], ids=["postgres", "mongo"])
def test_the_draft_shows_each_tenant_its_own_and_no_secret(app, url, mongo_url, declaring):
    if app is mongo_app:
        url = toy_mongo.url_of(mongo_url, "stranger")
    app.load(url)
    text, source = drafted(url)
    declaring(url, keys=app.TENANT_KEYS, zone="Australia/Sydney", **source)
    leaks, filled = set(), set()
    for number, key in enumerate(app.TENANT_KEYS):
        for table in source["tables"]:
            rows = asked({"collection": table} if app is mongo_app else f'TABLE "{table}"', f"t{number}").rows
            leaks |= {(table, mark) for mark in (*app.UNSEEN, *app.foreign_marks(key)) if mark in str(rows)}
            filled |= {table} if rows else set()
    assert (sorted(leaks), set(app.NEEDED) - filled) == ([], set())
    assert not [mark for mark in app.UNSEEN if mark in text]
