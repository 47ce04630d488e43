import math
import re
from argparse import ArgumentParser
from contextlib import closing
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import yaml

from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from datasources.stores.drafting import Draft, draft
from datasources.stores.joins import squeezed
from datasources.stores.kinds import SCHEMES, store_class
from datasources.stores.policy import Policy, PolicyError
from datasources.stores.protocol import Column, Limits, Sample, Scope, Store, Table
from workspace.stop import Stop
from workspace.text import printable


class Command(OpsCommand):
    help = "Read a store's schema and print a draft of its entry under `sources`. Nothing is saved."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", help="postgresql://…, mongodb://…/DATABASE, or http(s)://… for Milvus")
        parser.add_argument("--name", help="the source's name; by default the database's")
        parser.add_argument("--tenant-column", metavar="COLUMN", help="the column that says whose row it is")

    def handle(
        self, *args: Any, url: str, name: str | None, tenant_column: str | None, **options: Any
    ) -> None:
        if not (kind := SCHEMES.get(url.partition("://")[0].lower())):
            raise SetupError(
                f"The URL must start with one of: {', '.join(f'{each}://' for each in SCHEMES)}."
            )
        try:
            with closing(store_class(kind)(url, Policy(owner="operator"))) as store:
                tables = [table if table.columns else _sampled(store, table) for table in store.tables()]
            parts = urlsplit(url)
        except (PolicyError, ValueError) as error:
            raise SetupError(f"The URL can't be used: {error}") from None
        if not tables:
            raise SetupError("The database has no table or collection that these credentials can see.")
        columns = {squeezed(column.name) for table in tables for column in table.columns}
        if tenant_column and squeezed(tenant_column) not in columns:
            raise SetupError(f"No table has a column `{tenant_column}`.")
        name = name or re.sub(r"\W+", "_", parts.path, flags=re.ASCII).strip("_")[:64] or kind
        if "@" in parts.netloc or "password" in parts.query.lower():
            url = "${" + re.sub(r"\W|^(?=\d)", "_", name).upper() + "_URL}"
        print(_as_yaml(name, kind, url, tables, draft(tables, tenant_column)))


def _sampled(store: Store, table: Table) -> Table:
    fields = store.execute(store.guard(Sample(table.name), Scope(None)), Limits(), Stop())
    return replace(table, columns=tuple(Column(*row) for row in fields.rows))


def _as_yaml(name: str, kind: str, url: str, tables: list[Table], drafted: Draft) -> str:
    lines = ["# A draft: read every rule, and hide what tenants must not see."]
    if drafted.tenant_column:
        lines.append(
            _comment(f"It takes {drafted.tenant_column} to name the tenant; --tenant-column changes that.")
        )
    else:
        lines.append(
            "# No column looks like a tenant's. Name it with --tenant-column, or add `owner: TENANT`."
        )
    lines += ["sources:", f"  {_flow(name)}:", f"    kind: {kind}", f"    url: {_flow(url)}", "    tables:"]
    for table in tables:
        if rule := drafted.rules.get(table.name):
            doubt = f"  {_comment(drafted.doubts[table.name])}" if table.name in drafted.doubts else ""
            lines.append(
                f"      {_flow(table.name)}: {_flow(rule.model_dump(mode='json', exclude_defaults=True))}{doubt}"
            )
    if left := [table.name for table in tables if table.name not in drafted.rules]:
        lines.append("      # No path to a tenant, so these are refused until you give them a rule:")
        lines += [f"      {_comment(table)}" for table in left]
    return "\n".join(lines)


def _flow(value: Any) -> str:
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text: str = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style=style,
        sort_keys=False,
        allow_unicode=True,
        width=math.inf,
    )
    return text.strip()[1:-1]


def _comment(text: str) -> str:
    return "# " + " ".join(printable(text).split())
