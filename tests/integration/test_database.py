"""The short cuts that a turn takes to PostgreSQL must behave as the ORM does."""

import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import DataError, IntegrityError, OperationalError, connection, transaction
from django.db.models import Count, Q
from django.test.utils import CaptureQueriesContext

from tests.support.waiting import eventually
from workspace.db.compiled import compiled
from workspace.db.statements import execute, insert, update
from workspace.tenants.models import AuditEntry, Member, Tenant

pytestmark = pytest.mark.django_db(transaction=True)

AWKWARD = "O'Neil \\ 100% %s; -- Zürich"


def elsewhere(function):
    """On another connection."""
    found = []

    def run():
        found.append(function())

    (thread := threading.Thread(target=run)).start()
    thread.join()
    return found[0]


def slugs():
    return sorted(Tenant.objects.values_list("slug", flat=True))


@pytest.fixture
def tenant():
    tenant = Tenant.objects.create(slug="acme", name=AWKWARD, month_usd=Decimal("1.5"))
    for owner in (tenant, Tenant.objects.create(slug="birch", name="Birch")):
        Member.objects.create(tenant=owner, email=f"ann@{owner.slug}.example")
        AuditEntry.objects.create(tenant=owner, detail={"b": [1], "a": owner.name})
    return tenant


def in_full(row):
    if not hasattr(row, "_meta"):
        return row
    related = {name: in_full(each) for name, each in row._state.fields_cache.items()}
    return {**vars(row), "_state": (row._state.adding, row._state.db, related)}


@pytest.mark.parametrize(
    "build",
    [
        lambda name: Member.objects.filter(tenant__name=name).select_related("tenant"),
        lambda name: Member.objects.filter(tenant__name=name).select_related("tenant").only("tenant__slug"),
        lambda name: AuditEntry.objects.filter(Q(tenant=None) | Q(tenant__name=name), outcome="ok"),
        lambda name: AuditEntry.objects.filter(tenant__name=name).values("detail", "at", "tenant__month_usd"),
        lambda name: AuditEntry.objects.filter(tenant__name=name).values_list("detail", flat=True),
        lambda name: Tenant.objects.filter(name__in=[name, "%"]).values_list("slug").annotate(Count("audit")),
    ],
)
def test_a_compiled_queryset_gives_what_the_queryset_gives(tenant, build):
    query = compiled(build)
    for name, count in ((AWKWARD, 1), ("Birch", 1), ("Nobody", 0)):
        assert list(map(in_full, query(name))) == list(map(in_full, build(name)))
        assert len(query(name)) == count


def test_a_compiled_queryset_is_built_once_for_each_shape_and_read_each_time(tenant):
    built = []
    query = compiled(lambda id, *, field: built.append(field) or Tenant.objects.filter(pk=id).values(field))
    assert query.first(tenant.pk, field="name") == {"name": AWKWARD}
    update(tenant, name="Acme")
    assert query.first(tenant.pk, field="name") == {"name": "Acme"}
    assert query.first(tenant.pk, field="slug") == {"slug": "acme"}
    assert built == ["name", "slug"]
    with pytest.raises(ValueError, match="None"):
        query(None, field="name")


def test_inserted_rows_are_those_that_the_orm_would_save(tenant):
    entries = [AuditEntry(tenant=tenant, actor=AWKWARD, detail={"b": n, "a": "\x00"}) for n in range(3)]
    insert(*entries)
    saved = [AuditEntry.objects.get(pk=entry.pk) for entry in entries]
    assert [(each.actor, each.detail) for each in saved] == [(AWKWARD, each.detail) for each in entries]
    assert all(each.at for each in saved)


def test_query_logs_see_every_statement(tenant):
    with CaptureQueriesContext(connection) as log:
        assert execute("SELECT 1; SELECT %s", [2]) == [(2,)]
        update(tenant, name="Acme")
    assert [query["sql"].split()[0] for query in log] == ["SELECT", "UPDATE"]


def fails_to_save():
    with pytest.raises(IntegrityError), transaction.atomic():
        Tenant.objects.create(slug="acme")


def fails_to_run():
    with pytest.raises(DataError):
        execute("SELECT 1 / 0", [])


@pytest.mark.parametrize(
    "use",
    [
        slugs,
        lambda: Tenant.objects.update(name="Changed"),
        lambda: Tenant.objects.get_or_create(slug="cedar"),
        lambda: list(Tenant.objects.iterator(1)),
        lambda: transaction.on_commit(lambda: None),
        lambda: execute("SELECT 1", []),
        fails_to_save,
        fails_to_run,
    ],
)
def test_a_thread_holds_no_connection_between_statements(tenant, use):
    use()
    assert connection.connection is None


def test_a_transaction_or_an_open_cursor_keeps_its_connection(tenant):
    def session():
        return execute("SELECT pg_backend_pid()", [])[0]

    with transaction.atomic():
        assert len({session() for _ in range(5)}) == 1
    # Its rows wait in a cursor that only one session has.
    assert [(each.slug, bool(session())) for each in Tenant.objects.order_by("slug").iterator(1)] == [
        ("acme", True),
        ("birch", True),
    ]
    assert connection.connection is None


def test_more_threads_than_connections_can_wait_at_once():
    count = connection.pool.max_size + 5
    all_have_read = threading.Barrier(count, timeout=30)
    with ThreadPoolExecutor(count) as pool:
        assert len(set(pool.map(lambda _: slugs() or all_have_read.wait(), range(count)))) == count


def test_a_write_larger_than_the_sockets_buffer(tenant):
    update(entry := tenant.audit.get(), detail={"text": "é'" * 2_000_000})
    assert tenant.audit.get().detail == entry.detail


@pytest.mark.parametrize("go_on", [slugs, lambda: execute("SELECT 1", []), lambda: execute("SELECT", [])])
def test_a_transaction_that_the_server_ended_for_freezing_is_an_outage(go_on):
    """A step then leaves its work to the sweeper, where any other error would fail the run."""
    with pytest.raises(OperationalError), transaction.atomic():
        [(pid,)] = execute("SET LOCAL idle_in_transaction_session_timeout = 1; SELECT pg_backend_pid()", [])
        eventually(lambda: not elsewhere(lambda: execute("SELECT FROM pg_stat_get_activity(%s)", [pid])))
        go_on()
    connection.close()
    assert slugs() == []
