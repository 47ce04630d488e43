"""The kinds of store, and each source's one open instance per process."""

import asyncio
import threading
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from django.utils.module_loading import import_string

from datasources.stores.errors import Unavailable
from datasources.stores.policy import Policy
from datasources.stores.protocol import Store
from datasources.stores.survey.protocol import Survey
from workspace.runtime import background
from workspace.tenants.secrets import Undecryptable, unseal

if TYPE_CHECKING:  # A kind's query language can be used without Django's apps.
    from datasources.stores.models import Source


class Kind(NamedTuple):
    #: Dotted paths in this package, so that a driver is imported only where a source needs it.
    store: str
    survey: str
    #: `descant connect` takes a URL with one of these for this kind.
    schemes: tuple[str, ...]


KINDS = {
    "postgres": Kind(
        "postgres.source.PostgresStore",
        "postgres.survey.PostgresSurvey",
        ("postgresql", "postgres", "postgis"),
    ),
    "mysql": Kind(
        "mysql.source.MysqlStore", "mysql.survey.MysqlSurvey", ("mysql", "mysql2", "mariadb", "trilogy")
    ),
    "mongo": Kind("mongo.source.MongoStore", "mongo.survey.MongoSurvey", ("mongodb", "mongodb+srv")),
    "milvus": Kind("milvus.source.MilvusStore", "milvus.survey.MilvusSurvey", ("http", "https")),
}
SCHEMES = {scheme: name for name, kind in KINDS.items() for scheme in kind.schemes}

_lock = threading.Lock()
_open: dict[str, tuple[UUID, Store]] = {}


def store_class(kind: str) -> type[Store]:
    found: type[Store] = import_string(f"datasources.stores.{KINDS[kind].store}")
    return found


def survey_class(kind: str) -> type[Survey]:
    found: type[Survey] = import_string(f"datasources.stores.{KINDS[kind].survey}")
    return found


def kind_of(url: str) -> str | None:
    """A scheme may also name a driver, as in `postgresql+psycopg`."""
    return SCHEMES.get(url.partition("://")[0].lower().removeprefix("jdbc:").partition("+")[0])


def url_of(source: "Source") -> str:
    try:
        return unseal(source.sealed_url)
    except Undecryptable as error:
        raise Unavailable(f"The URL of `{source.name}` can't be read: {error}.") from None


def policy_of(source: "Source") -> Policy:
    return Policy.model_validate(source.policy).applied_to(source.columns)


def narrowed_store(source: "Source", policy: Policy) -> Store:
    """`policy` is the source's own, or that narrowed to a group."""
    store = store_of(source)
    return store if policy.group is None else store.narrowed(policy)


def store_of(source: "Source") -> Store:
    kind = store_class(source.kind)
    with _lock:
        version, store = _open.get(source.name, (None, None))
        if store and version == source.version:
            return store
        fresh = kind(url_of(source), policy_of(source))
        _open[source.name] = source.version, fresh
    if store:  # Queries that are under way on it get time to end.
        background.submit(_close_later(store))
    return fresh


async def _close_later(store: Store) -> None:
    """On the loop, since a timer would take a thread for each of perhaps hundreds of sources."""
    await asyncio.sleep(300)
    await asyncio.to_thread(store.close)


def close_all() -> None:
    with _lock:
        while _open:
            _open.popitem()[1][1].close()
