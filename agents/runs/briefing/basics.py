"""The prompts, the time, and the sources."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from agents.harness.blocks import block
from agents.wiki.building import build_catalog, reader_of
from agents.wiki.first_use import WAIT_SECONDS, look_up
from agents.wiki.outline import SMALL_CHARS, outline_of
from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_class
from datasources.stores.models import Source
from datasources.stores.scopes import Scope
from workspace.tenants.models import Member

TABLE_NAMES_CHARS = 1200
#: For all of a tenant's sources together.
ALL_NAMES_CHARS = 4000
#: The longest wait for the fields of tables that declare none.
FIELDS_SECONDS = 3


@cache
def prompt(name: str) -> str:
    return (files("agents.runs") / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def about_now(member: Member, now: datetime) -> str:
    zone = member.tenant.timezone
    return f"<now>{now.astimezone(ZoneInfo(zone)):%A %Y-%m-%d %H:%M}, {zone}</now>"


def about_member(member: Member) -> str:
    address = member.stand_in.asker if member.is_stand_in else member.email
    return f"<user>{address}, of {member.tenant.name}</user>"


def about_kind(kind: str) -> str:
    return block("kind", store_class(kind).query_help, name=kind)


def about_sources(scopes: Sequence[Scope]) -> dict[str, str]:
    """Builds any pages that are missing, as they are when a source was down during `apply`."""
    if not scopes:
        return {}
    outline = outline_of(reader := reader_of(scopes[0].tenant_id, scopes))
    missing = [scope.source for scope in scopes if scope.source.name not in outline.tables]
    troubles = {source.name: _build(source) for source in missing}
    outline = outline_of(reader) if missing else outline
    # A small schema is shown whole. Of a larger one, search needs the fields, and chooses what else to sample.
    paths = outline.unsampled if outline.schema_chars <= SMALL_CHARS else outline.unopened
    look_up(scopes, paths, FIELDS_SECONDS if outline.unopened else WAIT_SECONDS)
    names = outline.tables
    room = min(TABLE_NAMES_CHARS, ALL_NAMES_CHARS // len(scopes))
    blocks = {}
    for source in (scope.source for scope in scopes):
        listed = ", ".join(names.get(source.name, []))
        tables = (
            f"Tables: {listed}"
            if len(listed) <= room
            else f"{len(names[source.name])} tables: use `research`."
        )
        body = "\n".join(filter(None, [source.description, tables if listed else troubles.get(source.name)]))
        blocks[source.name] = block("source", body, name=source.name, kind=source.kind)
    return blocks


def _build(source: Source) -> str:
    try:
        build_catalog(source)
    except StoreError as error:
        return f"Its tables can't be listed now: {error}"
    return ""
