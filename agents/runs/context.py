"""What a model is told besides the question. It goes in the turn's message, so the prefix never changes."""

import hashlib
import json
from datetime import datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_class, store_of
from datasources.stores.models import Source
from datasources.stores.protocol import Table
from workspace.tenants.models import Member
from workspace.text import shorten

SCHEMA_CHARS = 12_000


@cache
def prompt(name: str) -> str:
    return (files(__package__) / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def about_today(member: Member, now: datetime) -> str:
    zone = member.tenant.timezone
    return f"<now>{now.astimezone(ZoneInfo(zone)):%A %Y-%m-%d %H:%M}, {zone}</now>"


def about_member(member: Member) -> str:
    return f"<user>{member.email}, of {member.tenant.name}</user>"


def about_kind(kind: str) -> str:
    return f'<kind name="{kind}">\n{store_class(kind).query_help}\n</kind>'


def about_source(source: Source) -> str:
    try:
        tables = shorten("\n".join(map(_about_table, store_of(source).tables())), SCHEMA_CHARS)
    except StoreError as error:
        tables = f"Its tables can't be listed now: {error}"
    body = "\n".join(filter(None, [source.description, tables]))
    return f'<source name="{source.name}" kind="{source.kind}">\n{body}\n</source>'


def _about_table(table: Table) -> str:
    columns = ", ".join(f"{column.name} {column.type}" for column in table.columns)
    keys = "".join(f"; {', '.join(key.columns)} → {key.table}" for key in table.foreign_keys)
    return f"{table.name}({columns}{keys}) {table.comment}".strip()
