import pytest

from agents.wiki.outline import SMALL_CHARS, outline_of
from workspace.knowledge.actions import remove_page, save_page, write_page
from workspace.knowledge.models import Page
from workspace.knowledge.passages import passages_of
from workspace.knowledge.reading import Reader
from workspace.tenants.models import Tenant

pytestmark = pytest.mark.django_db


def catalog(text):
    fields = {"source": "pms", "table": "leads", "stamp": "now"}
    save_page(None, "tables/pms/leads", Page.Layer.CATALOG, text, passages_of("leads", text), **fields)


def shown(reader):
    tables = outline_of(reader).all_tables(SMALL_CHARS, SMALL_CHARS)
    return tables and tables[0].text


def test_an_outline_is_kept_until_one_of_its_readers_pages_changes():
    acme, birch = (Tenant.objects.create(slug=slug) for slug in ("acme", "birch"))
    ours, theirs = Reader(acme.pk, ("now",)), Reader(birch.pk, ("now",))
    catalog("id")
    assert outline_of(ours) is outline_of(ours)
    assert (outline_of(ours).tables, shown(ours)) == ({"pms": ["leads"]}, "id")
    assert outline_of(Reader(acme.pk, ("narrower",))).tables == {}

    catalog("id, name")
    write_page(acme, "tables/pms/leads", "Only for Acme.")
    assert (shown(ours), shown(theirs)) == ("id, name\nOnly for Acme.", "id, name")

    write_page(acme, "rules.md", "No pets.")
    assert (outline_of(ours).has_documents, outline_of(theirs).has_documents) == (True, False)
    remove_page(acme, "rules.md")
    assert not outline_of(ours).has_documents

    catalog("column " * SMALL_CHARS)
    assert shown(ours) is None
