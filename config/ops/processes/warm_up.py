"""Pays at a worker's start for what its first turn would otherwise wait for."""

import gc
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from celery import current_app
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from agents.harness import figures
from agents.harness.results import Result
from agents.harness.tools import Arguments, schema_of
from agents.llm.client import gateway
from agents.wiki.building import reader_of
from agents.wiki.outline import outline_of
from datasources.stores.admission import proved
from datasources.stores.kinds import store_of
from datasources.stores.models import Source
from datasources.stores.scopes import scopes_of
from workspace.db.compiled import compiled
from workspace.knowledge import ranking
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question
from workspace.knowledge.skills.library import skills_of
from workspace.runtime import background, cache, memory
from workspace.tenants.models import Member, Tenant
from workspace.tenants.secrets import seal

logger = logging.getLogger(__name__)

#: A slow source or a download goes on in the background after this, and the worker starts.
PATIENCE_SECONDS = 8
OPEN_CONNECTIONS = 4
MOST_SOURCES = 20
MOST_TENANTS = 200
MOST_OUTLINES = 20
#: With the usual 700, a turn would stop to collect dozens of times.
OBJECTS_PER_COLLECTION = 10_000
#: Only explained, never run.
_FORMS = ('SELECT * FROM "{}" ORDER BY 1', 'INSERT INTO "{}" DEFAULT VALUES')


def warm() -> None:
    sources = Source.objects.order_by("-pk")[:MOST_SOURCES]
    most = settings.DESCANT_DATABASE_POOL
    connection.pool.resize(min(OPEN_CONNECTIONS, most), most)  # type: ignore[attr-defined]
    jobs = [_search, _skills, _outlines, _sessions, _redis, *(partial(_source, source) for source in sources)]
    threads = [threading.Thread(target=_try, args=[job], daemon=True, name="descant-warming") for job in jobs]
    gateway().warm(
        [settings.DESCANT_BRAIN_MODEL, settings.DESCANT_CLONE_MODEL, settings.DESCANT_SELECTION_MODEL]
    )
    for thread in threads:
        thread.start()
    current_app.loader.import_default_modules()  # The tasks, which import every tool.
    for path in settings.DESCANT_TOOLS_FROM:
        import_string(path)
    _schemas(Arguments)
    _try(compiled.warm)
    seal("")
    _checker()
    deadline = time.monotonic() + PATIENCE_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    # Or the first full collection would walk every imported object, in the middle of a turn.
    gc.freeze()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    memory.give_back()


def _schemas(arguments: type[Arguments]) -> None:
    schema_of(arguments)
    for kind in arguments.__subclasses__():
        _schemas(kind)


def _try(job: Callable[[], object]) -> None:
    try:
        job()
    except Exception as error:  # Only speed depends on it, and a turn will report what is wrong.
        logger.info("Warming up failed: %s", error)


def _source(source: Source) -> None:
    store_of(proved(source)).tables()


def _search() -> None:
    ranking.search(Reader(0, ()), Question.embedded("How many were there last week?", 600), 1)


def _skills() -> None:
    for tenant_id in [None, *Tenant.objects.exclude(skills=None).values_list("pk", flat=True)[:MOST_TENANTS]]:
        skills_of(tenant_id)


def _outlines() -> None:
    one_each = Member.objects.filter(active=True).order_by("-tenant_id").distinct("tenant_id")
    for member in one_each[:MOST_OUTLINES]:
        outline_of(reader_of(member.tenant_id, scopes_of(member)))


def _sessions() -> None:
    """Each of PostgreSQL's sessions reads about a table and its indexes when it first plans with them."""
    tables = connection.introspection.django_table_names(only_existing=True)
    plans = [f"EXPLAIN {form.format(table)}" for table in tables for form in _FORMS]
    pool = connection.pool  # type: ignore[attr-defined]
    for _ in range(pool.get_stats()["pool_size"]):  # The pool hands them out in turn.
        with pool.connection() as session:
            session.execute(";".join(plans))


def _redis() -> None:
    cache.attempt(lambda redis: redis.ping())
    background.submit(get_channel_layer().group_send("warming", {})).result(5)
    current_app.backend.client.ping()
    with current_app.producer_or_acquire() as producer:
        producer.connection.ensure_connection(max_retries=0)


def _checker() -> None:
    """Its first use loads CLDR's words, and compiles patterns from them."""
    result = Result(id="r1", source="", query="", columns=["name", "n"], rows=[["one", 1], ["two", 2]])
    figures.check("One and two rose to {{r1.n[0]}} and 2 [r1].", {"r1": result}, [])
