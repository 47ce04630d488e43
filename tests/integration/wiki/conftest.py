import json

import psycopg
import pytest

from agents.wiki.building import build_catalog, reader_of
from agents.wiki.first_use import look_up
from agents.wiki.outline import outline_of
from datasources.stores import kinds
from datasources.stores.models import Source
from datasources.stores.scopes import scopes_of
from tests.support.databases import scratch_database
from workspace.tenants.actions import get_tenant, operator_of


class Wiki:
    """One source, `app`, in which the tenant `acme` has the key 1 and `birch` has 2."""

    def __init__(self, applying, url):
        self._applying, self.url = applying, url

    def sql(self, statements):
        with psycopg.connect(self.url) as database:
            database.execute(statements)

    def apply(self, **source):
        keys = {"acme": 1, "birch": 2}
        tenants = {
            slug: {"name": slug, "sources": {} if "owner" in source else {"app": key}}
            for slug, key in keys.items()
        }
        source = {"kind": "postgres", "url": self.url} | source
        self._applying(json.dumps({"sources": {"app": source}, "tenants": tenants}))
        self.refresh()

    def refresh(self):
        kinds.close_all()  # An open store keeps its catalog for some seconds.
        build_catalog(Source.objects.get())

    def scopes(self, slug="acme"):
        return scopes_of(operator_of(get_tenant(slug)))

    def reader(self, slug="acme"):
        return reader_of(get_tenant(slug).pk, self.scopes(slug))

    def page(self, table, slug="acme"):
        reader = self.reader(slug)
        look_up(self.scopes(slug), outline_of(reader).unsampled, seconds=30)
        return reader.read(table)[1]


@pytest.fixture
def wiki(transactional_db, applying, postgres_url):
    with scratch_database(postgres_url) as url:
        yield Wiki(applying, url)
