"""The prompts, the time, and the sources."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from agents.harness.blocks import block
from agents.wiki.building import build_catalog, build_samples, reader_of
from agents.wiki.outline import outline_of
from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_class
from datasources.stores.models import Access
from workspace.stop import Stop, Stopped
from workspace.tenants.models import Member

TABLE_NAMES_CHARS = 1200
#: For all of a tenant's sources together.
ALL_NAMES_CHARS = 4000
SAMPLING_SECONDS = 5


@cache
def prompt(name: str) -> str:
    return (files("agents.runs") / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def about_now(member: Member, now: datetime) -> str:
    zone = member.tenant.timezone
    return f"<now>{now.astimezone(ZoneInfo(zone)):%A %Y-%m-%d %H:%M}, {zone}</now>"


def about_member(member: Member) -> str:
    return f"<user>{member.email}, of {member.tenant.name}</user>"


def about_kind(kind: str) -> str:
    return block("kind", store_class(kind).query_help, name=kind)


def about_sources(accesses: Sequence[Access], stop: Stop) -> dict[str, str]:
    """Builds any pages that are missing, as they are when a source was down during `apply`."""
    if not accesses:
        return {}
    outline = outline_of(reader := reader_of(accesses[0].tenant_id, accesses))
    troubles = {
        name: _complete(access, name in outline.tables, stop)
        for access in accesses
        if (name := access.source.name) not in outline.tables or outline.unsampled[name] > 0
    }
    names = (outline_of(reader) if troubles else outline).tables
    room = min(TABLE_NAMES_CHARS, ALL_NAMES_CHARS // len(accesses))
    blocks = {}
    for source in (access.source for access in accesses):
        listed = ", ".join(names.get(source.name, []))
        tables = (
            f"Tables: {listed}"
            if len(listed) <= room
            else f"{len(names[source.name])} tables: use `research`."
        )
        body = "\n".join(filter(None, [source.description, tables if listed else troubles.get(source.name)]))
        blocks[source.name] = block("source", body, name=source.name, kind=source.kind)
    return blocks


def _complete(access: Access, has_tables: bool, stop: Stop) -> str:
    try:
        if not has_tables:
            build_catalog(access.source)
        with stop.within(SAMPLING_SECONDS) as sampling:
            build_samples(access, stop=sampling)
    except StoreError as error:
        return f"Its tables can't be listed now: {error}"
    except Stopped:
        pass  # The next turn carries on.
    return ""
