"""The prompts, the time, and the sources."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from django.db.models import Count, Q

from agents.harness.blocks import block
from agents.wiki.building import OPEN, build_catalog, build_samples, reader_of
from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_class
from datasources.stores.models import Access
from workspace.knowledge.models import Page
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
    pages = reader_of(accesses[0].tenant_id, accesses).pages
    catalog = Q(layer=Page.Layer.CATALOG)
    counts = pages.values_list("source").annotate(
        tables=Count("pk", filter=catalog),
        unsampled=Count("pk", filter=catalog & Q(basis=OPEN))
        - Count("pk", filter=Q(layer=Page.Layer.SAMPLE)),
    )
    built = {source: (tables, unsampled) for source, tables, unsampled in counts}
    troubles = {
        access.source.name: _complete(access, *built.get(access.source.name, (0, 0)), stop)
        for access in accesses
    }
    names: dict[str, list[str]] = {name: [] for name in troubles}
    for name, table in pages.filter(catalog).order_by("table").values_list("source", "table"):
        names[name].append(table)
    room = min(TABLE_NAMES_CHARS, ALL_NAMES_CHARS // len(accesses))
    blocks = {}
    for source in (access.source for access in accesses):
        listed = ", ".join(names[source.name])
        tables = (
            f"Tables: {listed}"
            if len(listed) <= room
            else f"{len(names[source.name])} tables: use `research`."
        )
        body = "\n".join(filter(None, [source.description, tables if listed else troubles[source.name]]))
        blocks[source.name] = block("source", body, name=source.name, kind=source.kind)
    return blocks


def _complete(access: Access, tables: int, unsampled: int, stop: Stop) -> str:
    try:
        if not tables:
            build_catalog(access.source)
        if not tables or unsampled > 0:
            with stop.within(SAMPLING_SECONDS) as sampling:
                build_samples(access, stop=sampling)
    except StoreError as error:
        return f"Its tables can't be listed now: {error}"
    except Stopped:
        pass  # The next turn carries on.
    return ""
