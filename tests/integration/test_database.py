"""The short cuts that a turn takes to PostgreSQL must behave as the ORM does."""

import threading
from decimal import Decimal

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction
from django.db.models import Count, Q

from tests.support.waiting import eventually
from workspace.db.compiled import compiled
from workspace.db.statements import execute, insert, insert_with_ids, release_connection, update, write
from workspace.tenants.models import AuditEntry, Member, Tenant

pytestmark = pytest.mark.django_db(transaction=True)

AWKWARD = "O'Neil \\ 100% %s; -- Zürich"


def elsewhere(function):
    """On another connection."""
    found = []

    def run():
        found.append(function())
        release_connection()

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
    insert_with_ids(*entries)
    saved = [AuditEntry.objects.get(pk=entry.pk) for entry in entries]
    assert [(each.actor, each.detail) for each in saved] == [(AWKWARD, each.detail) for each in entries]
    assert all(each.at for each in saved)


def test_a_transaction_reads_its_own_writes_and_shows_them_when_it_commits():
    with transaction.atomic():
        insert(Tenant(slug="a"))
        assert slugs() == ["a"]
        insert(Tenant(slug="b"))
        assert execute(f"SELECT count(*) FROM {Tenant._meta.db_table}", []) == [(2,)]
        insert(Tenant(slug="c"))
        assert elsewhere(slugs) == []
    assert elsewhere(slugs) == ["a", "b", "c"]


def test_a_rollback_takes_unsent_writes_with_it():
    with pytest.raises(ZeroDivisionError), transaction.atomic():
        insert(Tenant(slug="lost"))
        raise ZeroDivisionError
    with transaction.atomic():
        insert(Tenant(slug="before"))
        with pytest.raises(ZeroDivisionError), transaction.atomic():
            insert(Tenant(slug="inner"))
            insert(Tenant(slug="before"))  # It would fail, if it were sent.
            raise ZeroDivisionError
        insert(Tenant(slug="after"))
    assert slugs() == ["after", "before"]


def test_unsent_writes_do_not_outlive_their_connection():
    with transaction.atomic():
        insert(Tenant(slug="lost"))
        connection.close()
    insert(Tenant(slug="kept"))
    assert slugs() == ["kept"]


def test_a_write_that_fails_at_the_commit_undoes_the_others():
    with pytest.raises(IntegrityError), transaction.atomic():
        insert(Tenant(slug="twice"))
        insert(Tenant(slug="twice"))
    assert slugs() == []


def test_a_write_larger_than_the_sockets_buffer(tenant):
    update(entry := tenant.audit.get(), detail={"text": "é'" * 2_000_000})
    assert tenant.audit.get().detail == entry.detail


@pytest.mark.parametrize("go_on", [slugs, lambda: execute("SELECT 1", []), lambda: write("SELECT", [])])
def test_a_transaction_that_the_server_ended_for_freezing_is_an_outage(go_on):
    """A step then leaves its work to the sweeper, where any other error would fail the run."""
    with pytest.raises(OperationalError), transaction.atomic():
        [(pid,)] = execute("SET LOCAL idle_in_transaction_session_timeout = 1; SELECT pg_backend_pid()", [])
        eventually(lambda: not elsewhere(lambda: execute("SELECT FROM pg_stat_get_activity(%s)", [pid])))
        go_on()
    connection.close()
    assert slugs() == []
