"""Descant inside a benchmark's own process, on throwaway servers."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import django
import yaml
from django.core.management import call_command
from django.db import connection

from config.home import descant_home
from config.ops.processes.embedded import attached
from tests.support.databases import new_database


class Descant:
    """The product is imported late, since it needs the database in its settings."""

    def __init__(self, urls: dict[str, str]) -> None:
        self.urls = urls

    def apply(self, declared: dict[str, Any]) -> None:
        from config.ops.manifest.apply import apply
        from config.ops.manifest.document import Document

        apply(Document("descant.yaml", yaml.safe_dump(declared, sort_keys=False).encode()))

    def member(self, email: str) -> Any:
        from workspace.tenants.models import Member

        return Member.objects.get(email=email)

    def query(self, member: Any, body: dict[str, Any]) -> list[list[Any]]:
        """What `POST metrics/query` does once it knows the member."""
        from agents.metrics import replies, requests

        return replies.query_metrics(member, requests.MetricQuery(**body))["rows"]

    def explain(self, member: Any, body: dict[str, Any]) -> dict[str, Any]:
        from agents.metrics import replies, requests

        return replies.explain_change(member, requests.ChangeQuery(**body))


@contextmanager
def in_process(*stores: str) -> Iterator[Descant]:
    os.environ.setdefault("DESCANT_RUNTIME", str(descant_home() / "runtime"))
    with tempfile.TemporaryDirectory() as home, attached(Path(home), "postgres", "redis", *stores) as urls:
        os.environ.update(
            DESCANT_HOME=home,
            DATABASE_URL=new_database(urls["postgres"], "benchmark"),
            REDIS_URL=urls["redis"],
            SECRET_KEY=secrets.token_hex(32),
            DJANGO_SETTINGS_MODULE="config.settings",
        )
        django.setup()
        call_command("migrate", verbosity=0)
        from datasources.stores import kinds

        try:
            yield Descant(urls)
        finally:
            kinds.close_all()
            connection.close()
            connection.close_pool()
