"""What an operator does in the admin, and what must come of it."""

import re
from datetime import date, timedelta

import psycopg
import pytest
from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.utils import timezone

from agents.models import Spend
from agents.verified.models import VerifiedQuery
from approvals.models import Approval
from config.celery import PERIODIC, app
from datasources.integrations.models import Integration
from datasources.stores import kinds
from datasources.stores.models import Source
from scheduler.models import Schedule
from tests.integration.test_admin_rights import MEMBERS, PAGES, errors, join, leave_traces, signed_in
from tests.support.databases import scratch_database
from workspace.files.models import File
from workspace.knowledge.actions import write_page
from workspace.knowledge.models import Page
from workspace.tenants import actions, logins
from workspace.tenants.models import ApiToken, Member, Tenant
from workspace.tenants.secrets import unseal

pytestmark = pytest.mark.django_db
SCHEDULES, SOURCES = "/admin/scheduler/schedule/", "/admin/stores/source/"
POLICY = "tables: {jobs: {tenant: org}}"


@pytest.fixture(scope="module")
def app_url(postgres_url):
    with scratch_database(postgres_url) as url:
        with psycopg.connect(url) as database:
            database.execute(
                "CREATE TABLE jobs (id int PRIMARY KEY, org int); INSERT INTO jobs VALUES (1, 1)"
            )
        yield url
        kinds.close_all()


@pytest.fixture
def ann():
    return join(actions.save_tenant("elm", "Elm", "Europe/Berlin"), "ann", group=None)


@pytest.fixture
def source(admin_client, app_url, ann):
    admin_client.post(f"{SOURCES}add/", {"name": "app", "kind": "postgres", "url": app_url, "policy": POLICY})
    source = Source.objects.get()
    admin_client.post("/admin/stores/access/add/", {"tenant": ann.tenant_id, "source": source.pk, "key": "1"})
    return source


def test_an_operator_writes_and_pauses_a_schedule_under_their_own_login(admin_client, ann):
    typed = {"member": ann.pk, "prompt": "Jobs last week?", "cron": "0 8 * * 1"}
    assert "bare address" in errors(admin_client.post(f"{SCHEDULES}add/", typed | {"email_to": "nobody"}))
    assert admin_client.post(f"{SCHEDULES}add/", typed).status_code == 302
    page = f"{SCHEDULES}{Schedule.objects.get(member=ann, timezone='Europe/Berlin').pk}/change/"
    changed = typed | {"cron": "", "at": "2099-01-31T08:00", "timezone": "Europe/Berlin"}
    assert admin_client.post(page, changed).status_code == 302
    assert 'value="2099-01-31T08:00"' in admin_client.get(page).text
    admin_client.post(SCHEDULES, {"action": "pause", "_selected_action": Schedule.objects.get().pk})
    assert Schedule.objects.get().status == "paused"
    audited = ann.tenant.audit.filter(action__startswith="schedule").values_list("actor", flat=True)
    assert list(audited) == ["admin"] * 3

    colleague = signed_in(join(ann.tenant, "bo", group=None))
    assert colleague.get(page).status_code == 200 and colleague.post(page, typed).status_code == 403
    assert "member" in errors(colleague.post(f"{SCHEDULES}add/", typed))
    assert signed_in(ann).post(page, changed | {"prompt": "Mine"}).status_code == 302


def test_an_approval_is_audited_under_the_login(admin_client, ann):
    leave_traces(ann, "email.send")
    Approval.objects.update(expires_at="2099-01-01T00:00Z")
    admin_client.post(
        "/admin/approvals/approval/", {"action": "reject", "_selected_action": Approval.objects.get().pk}
    )
    assert ann.tenant.audit.get(action="approval.reject").actor == "admin"


def test_only_the_ticked_layer_of_a_page_is_deleted_and_saving_a_source_keeps_its_pages(admin_client, source):
    admin_client.post(
        f"{SOURCES}{source.pk}/change/", {"kind": "postgres", "policy": POLICY, "description": "Jobs"}
    )
    catalog = Page.objects.get(layer=Page.Layer.CATALOG)
    write_page(None, catalog.path, "My note.")
    ticked = {"action": "delete_selected", "_selected_action": catalog.pk, "post": "yes"}
    admin_client.post("/admin/knowledge/page/", ticked)
    assert list(Page.objects.values_list("layer", flat=True)) == [Page.Layer.WRITTEN]


def test_a_secret_that_a_mistake_lost_is_asked_for_again(admin_client, source, app_url):
    path, new_url = f"{SOURCES}{source.pk}/change/", f"{app_url}?application_name=zz_new"
    first = admin_client.post(
        path, {"kind": "postgres", "url": new_url, "policy": "tables: {jobs: {tenat: org}}"}
    )
    assert 'name="url-again"' in first.text and "zz_new" not in first.text
    assert "Tables › jobs › tenat" in errors(first)
    mended = {"kind": "postgres", "url-again": "1", "policy": POLICY}
    assert "Type it again" in errors(admin_client.post(path, mended))
    assert admin_client.post(path, mended | {"url": new_url}).status_code == 302
    assert unseal(Source.objects.get().sealed_url) == new_url
    page = admin_client.post(
        "/admin/integrations/integration/add/", {"name": "a b", "settings": "url: zz_secret"}
    )
    assert 'name="settings-again"' in page.text and "zz_secret" not in page.text


def test_staff_with_view_permissions_read_every_page_and_change_nothing(admin_client, source, ann, app_url):
    leave_traces(ann, "zz_anns")
    admin_client.post(f"{SCHEDULES}add/", {"member": ann.pk, "prompt": "Jobs?", "cron": "0 8 * * 1"})
    secret = "{url: 'https://crm.example/mcp', headers: {key: zz_secret}}"
    admin_client.post("/admin/integrations/integration/add/", {"name": "crm", "settings": secret})
    assert Integration.objects.exists()
    actions.issue_token(ann)
    user = User.objects.create(username="auditor", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    (staff := Client()).force_login(user)
    for model, path in zip(admin.site._registry, PAGES, strict=True):
        assert staff.get(path).status_code == 200 and staff.get(f"{path}add/").status_code in (403, 404), path
        for row in list(staff.get(path).context["cl"].result_list)[:1]:
            page = staff.get(f"{path}{row.pk}/change/")
            assert page.status_code == 200 and not re.search(
                'name="_save"|zz_secret|postgresql:', page.text
            ), model
            assert staff.post(f"{path}{row.pk}/change/", {"decision": "reject"}).status_code in (403, 404), (
                model
            )
            assert staff.post(f"{path}{row.pk}/delete/", {"post": "yes"}).status_code == 403, model
    staff.post(SCHEDULES, {"action": "cancel", "_selected_action": Schedule.objects.get().pk})
    assert (Schedule.objects.get().status, Approval.objects.get().status) == ("active", "pending")
    assert staff.get(f"/admin/tenants/member/{ann.pk}/view-as/").status_code == 403


def viewing_all(member):
    logins.login_of(member).user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    return signed_in(member)


@pytest.mark.parametrize("is_own", [True, False])
def test_an_admin_with_view_permissions_still_edits_their_own_tenant_and_no_other(ann, is_own):
    tenant = ann.tenant if is_own else actions.save_tenant("oak", "Oak", "UTC")
    bob, client = join(tenant, "bob", role="member", group=None), viewing_all(ann)
    page = f"{MEMBERS}{bob.pk}/"
    assert "bob@x.example" in client.get(MEMBERS).text
    assert ('name="_save"' in client.get(f"{page}change/").text) == is_own
    assert client.get(f"{page}view-as/").status_code == (200 if is_own else 403)

    client.post(f"{page}change/", {"role": "admin"})
    client.post(f"{MEMBERS}add/", {"tenant": tenant.pk, "email": "cy@x.example", "role": "member"})
    bob.refresh_from_db()
    assert (bob.is_admin, tenant.members.filter(email="cy@x.example").exists()) == (is_own, is_own)

    actions.issue_token(bob)
    token = ApiToken.objects.get(member=bob)
    client.post("/admin/tenants/apitoken/", {"action": "revoke", "_selected_action": token.pk})
    client.post(f"{page}delete/", {"post": "yes"})
    token.refresh_from_db(), bob.refresh_from_db()
    assert (bool(token.revoked_at), not bob.active) == (is_own, is_own)


def test_view_permissions_let_a_member_change_only_what_they_could_without_them(ann):
    bob = join(ann.tenant, "bob", role="member", group=None)
    leave_traces(ann, "zz_anns"), leave_traces(bob, "zz_bobs")
    Approval.objects.update(expires_at=timezone.now() + timedelta(hours=1))
    client = viewing_all(bob)
    for member in (ann, bob):
        page = f"/admin/approvals/approval/{Approval.objects.get(member=member).pk}/change/"
        assert client.get(page).context["is_open"] == (member == bob)
    page = f"{MEMBERS}{bob.pk}/change/"
    assert 'name="_save"' not in client.get(page).text
    assert client.post(page, {"role": "admin"}).status_code == 403


def test_a_schedule_moved_to_another_zone_keeps_the_time_that_its_form_shows(admin_client, ann):
    typed = {"member": ann.pk, "prompt": "Jobs?", "at": "2099-01-31T08:00"}
    admin_client.post(f"{SCHEDULES}add/", typed)
    page = f"{SCHEDULES}{Schedule.objects.get().pk}/change/"
    assert admin_client.post(page, typed | {"timezone": "Asia/Tokyo"}).status_code == 302
    assert 'value="2099-01-31T08:00"' in admin_client.get(page).text


def test_a_file_that_changed_meanwhile_is_a_conflict(admin_client, ann):
    admin_client.post(
        "/admin/files/file/add/", {"tenant": ann.tenant_id, "path": "shared/a.md", "content": "1"}
    )
    path = f"/admin/files/file/{File.objects.get().pk}/change/"
    opened = re.search(r'name="version" value="(\d+)"', admin_client.get(path).text)[1]
    assert admin_client.post(path, {"content": "theirs", "version": opened}).status_code == 302
    assert "changed since you opened it" in errors(
        admin_client.post(path, {"content": "mine", "version": opened})
    )
    assert File.objects.get().content == "theirs"


@pytest.mark.parametrize(
    ("query", "refusal"),
    [
        ("SELEKT 1 AS n WHERE now() > {period.start}", "The query `q` fails"),
        ("SELECT 1 AS m WHERE now() > {period.start}", "no column `n`"),
        ("SELECT count(*) AS n FROM jobs WHERE now() > {period.start}", None),
    ],
)
def test_a_verified_query_is_tried_on_saving(admin_client, source, query, refusal):
    entry = f"""
        question: How many {{period}}?
        parameters: {{period: {{type: period}}}}
        queries: {{q: {{source: app, query: "{query}"}}}}
        answer: "{{q.n}}"
    """
    page = admin_client.post("/admin/verified/verifiedquery/add/", {"name": "a", "definition": entry})
    assert refusal in errors(page) if refusal else page.status_code == 302
    assert VerifiedQuery.objects.exists() is not bool(refusal)


def test_usage_counts_cache_writes_and_totals_each_month(admin_client, ann):
    for month, model, usd in ((11, "a", 1), (12, "a", 2), (12, "b", 3)):
        counts = {"calls": 1, "input_tokens": 5, "cache_write_tokens": 1000}
        Spend.objects.create(member=ann, month=date(2026, month, 1), model=model, cost_usd=usd, **counts)
    page = admin_client.get("/admin/agents/spend/")
    assert [(each["usd"], each["sent"], each["percent"]) for each in page.context["months"]] == [
        (5, 2010, 100),
        (1, 1005, 20),
    ]
    assert "$6.0000" in page.text and "1,005" in page.text
    assert signed_in(ann).get("/admin/agents/spend/?month=2026-11-01").context["total"]["usd"] == 1


def test_deleting_lists_what_depends_and_leaves_no_address_or_url(admin_client, source, ann, app_url):
    assert "The key of elm" in admin_client.get(f"{SOURCES}{source.pk}/delete/").text
    admin_client.post(
        f"{SOURCES}add/", {"name": "own", "kind": "postgres", "url": app_url, "policy": "owner: elm"}
    )
    admin_client.post(
        "/admin/tenants/member/add/", {"tenant": ann.tenant_id, "email": "cy@x.example", "role": "member"}
    )
    assert LogEntry.objects.filter(object_repr="cy@x.example")
    path = f"/admin/tenants/tenant/{ann.tenant_id}/delete/"
    assert "Its own source own" in admin_client.get(path).text
    admin_client.post(path, {"post": "yes"})
    assert not LogEntry.objects.filter(object_repr__contains="@") and LogEntry.objects.filter(
        object_repr="app"
    )
    assert list(Source.objects.values_list("name", flat=True)) == ["app"]


def test_the_last_admin_stays_and_slugs_differ_by_more_than_case(admin_client, ann):
    client, path = signed_in(ann), f"/admin/tenants/member/{ann.pk}/"
    assert "only admin" in errors(client.post(f"{path}change/", {"role": "member", "group": "(none)"}))
    client.post(f"{path}delete/", {"post": "yes"})
    assert Member.objects.filter(pk=ann.pk, active=True, role="admin")
    typed = {"slug": "Elm", "name": "Elm", "timezone": "UTC"}
    assert "already exists" in errors(admin_client.post("/admin/tenants/tenant/add/", typed))
    said = errors(
        admin_client.post("/admin/tenants/tenant/add/", typed | {"slug": "fir", "timezone": "Mars"})
    )
    assert "Timezone: " in said and "tenants." not in said and Tenant.objects.count() == 1


def test_the_front_page_leads_to_flower_whose_list_has_no_ticks(admin_client):
    page = admin_client.get("/admin/").text
    assert all(each in page for each in ("Flower", 'href="/api/docs"', "API tokens"))
    app.loader.import_default_modules()
    assert not any(app.tasks[f"descant.{name}"].send_events for name in PERIODIC)
    assert app.tasks["descant.brain"].send_events
