"""Applies the draft and writes it as a file: both, or neither."""

import os
from pathlib import Path

import yaml
from django.db import transaction

from config.ops.console.connecting import Target
from config.ops.console.drafts import as_yaml, metrics_as_yaml
from config.ops.console.progress import showing_steps
from config.ops.first_run.picking import Pilot
from config.ops.manifest.apply import Report, apply
from config.ops.manifest.document import Document
from datasources.metrics import drafting
from datasources.stores.drafting.draft import Draft
from datasources.stores.models import Source


def save(file: Path, target: Target, draft: Draft, pilot: Pilot, *, with_metrics: bool) -> Report:
    name = pilot.name.replace("${", "$ {")  # A customer wrote it, so it must not be read as a variable.
    tenant = {"name": name, "timezone": pilot.zone, "sources": {target.name: pilot.key}}
    parts = [
        as_yaml(target.name, target.kind, target.url_to_write, draft, has_tenant=True),
        yaml.safe_dump({"tenants": {pilot.slug: tenant}}, sort_keys=False, allow_unicode=True).rstrip(),
    ]
    unfinished = file.with_name(f".{file.name}.{os.getpid()}")

    def add_metrics_and_write() -> None:
        """Metrics are drafted from the saved source."""
        proposals = drafting.draft(Source.objects.get(name=target.name)) if with_metrics else []
        if any(not each.doubt for each in proposals):
            parts.append(metrics_as_yaml(proposals))
            apply(Document(str(file), parts[-1].encode()))
        unfinished.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
        transaction.on_commit(lambda: unfinished.replace(file))

    if target.variable:
        os.environ[target.variable] = target.url
    try:
        with showing_steps(target.name) as show:
            document = Document(f"The draft of {file}", "\n\n".join(parts).encode())
            return apply(document, progress=show, then=add_metrics_and_write)
    finally:
        unfinished.unlink(missing_ok=True)
