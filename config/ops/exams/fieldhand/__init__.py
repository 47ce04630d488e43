"""A small Fieldhand: an invented SaaS product's database, with a policy, a glossary and an exam."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
from django.conf import settings

from config.home import generated_secret
from config.ops.console import indexing
from config.ops.demo import postgres, setup
from config.ops.manifest.document import Document
from workspace.knowledge.actions import write_page
from workspace.tenants.actions import get_tenant

FOLDER = Path(__file__).parent
FIRST_ACCOUNT = "Nordwind Haustechnik"
EXAM = FOLDER / "exam.yaml"


def generate(server_url: str) -> str:
    """Makes the database beside Descant's own, and returns a URL that can only read it."""
    print("Generating Fieldhand …", file=sys.stderr)
    password = generated_secret(settings.DESCANT_HOME / "demo_password")
    return postgres.load_beside(server_url, "fieldhand", _fill, password)


@contextmanager
def loaded(urls: dict[str, str]) -> Iterator[None]:
    os.environ["FIELDHAND_URL"] = generate(urls["postgres"])
    setup.declare(Document.read(FOLDER / "descant.yaml"))
    write_page(get_tenant("nordwind"), "glossary.md", (FOLDER / "glossary.md").read_text(encoding="utf-8"))
    indexing.embed()
    yield


def _fill(database: psycopg.Connection) -> None:
    database.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    for name in ("schema.sql", "generate.sql"):
        database.execute((FOLDER / name).read_bytes())
