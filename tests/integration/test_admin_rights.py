"""The admin shows and changes only what a login's rights reach, in each of its tenants."""

import io
import json
import re
import zipfile
from uuid import uuid4

import pytest
from django.contrib import admin
from django.test import Client
from django.utils import timezone

from agents.models import Conversation, Event, Rating, Run, Spend
from agents.verified.models import VerifiedQuery
from approvals.models import Approval
from config.ops.upkeep import tenant_data
from datasources.integrations.models import Connection, ToolUsage
from datasources.stores.models import Access, Source
from scheduler.models import Schedule
from tests.support.mail import smtp_server
from workspace.artifacts.models import Artifact
from workspace.files.models import File
from workspace.knowledge.models import Page, StoredSkill
from workspace.tenants import actions, logins, members
from workspace.tenants.admin_pages import ScopedAdmin
from workspace.tenants.models import ApiToken, Detail, Group, Member
from workspace.tenants.secrets import seal

pytestmark = pytest.mark.django_db

CANARY = re.compile(r"zz_\w+")
PAGES = [f"/admin/{model._meta.app_label}/{model._meta.model_name}/" for model in admin.site._registry]
MEMBERS = "/admin/tenants/member/"
SKILL = "---\nname: {}\ndescription: A skill\n---\nBe brief."
ENTRY = {
    "question": "How many?",
    "queries": {"q": {"source": "app", "query": "SELECT 1 AS n"}},
    "answer": "{q.n}",
}


def join(tenant, name, role="admin", group="crew", declared=True, **attributes):
    member = members.save(
        tenant, f"{name}@x.example", {"role": role, "group": group, "attributes": attributes}
    )
    Member.objects.filter(pk=member.pk).update(declared=declared)
    return member


def signed_in(member):
    client = Client()
    client.force_login(logins.login_of(member))
    return client


def errors(page):
    return str(page.context["adminform"].form.errors)


@pytest.fixture
def elm():
    Group.objects.create(name="crew", definition={"sources": {"app": {"jobs": {}}}})
    Group.objects.create(name="office", definition={})
    tenant = actions.save_tenant("elm", "Elm", "UTC")
    source = Source.objects.create(
        name="app", kind="postgres", policy={"tables": {"jobs": {"tenant": "org"}}}
    )
    Access.objects.create(tenant=tenant, source=source, key=1)
    return tenant


def leave_traces(member, text):
    """A row on every page, as a run of theirs would leave it."""
    now, tenant, stamp = timezone.now(), member.tenant, {"rights": member.rights.stamp}
    conversation = Conversation.objects.create(member=member)
    answer = {"answer": text, "citations": [], "partial": False}
    run = Run.objects.create(
        conversation=conversation,
        member=member,
        tenant=tenant,
        question="Why?",
        answer=answer,
        created_at=now,
        **stamp,
    )
    Event.objects.create(
        conversation=conversation, run=run, seq=1, type="warning", data={"code": "x", "message": text}
    )
    Rating.objects.create(run=run, member=member, score="up", at=now)
    theirs = {"member": member, "conversation_id": conversation.pk, "run_id": uuid4(), **stamp}
    asked = {"schema": {}, "proposed": {"a": text}, "arguments": {"a": text}}
    Approval.objects.create(tool=text, risk="medium", expires_at=now, **asked, **theirs)
    Artifact.objects.create(name=text, size=1, status="ready", **theirs)
    File.objects.create(tenant=tenant, owner="shared", path=f"shared/{text}", content=text, size=1, **stamp)
    StoredSkill.objects.create(tenant=tenant, name=text, text=SKILL.format("a"), **stamp)
    VerifiedQuery.objects.create(tenant=tenant, name=text, definition=ENTRY, updated_at=now, **stamp)
    actions.audit(member, "query", text, detail={"query": text})
    for layer in (Page.Layer.SAMPLE, Page.Layer.DESCRIPTION, Page.Layer.WRITTEN):
        Page.objects.create(
            tenant=tenant, path=text, layer=layer, table="jobs", text=text, variant=member.rights.own
        )


def everything(client):
    """Each list, and the page of its oldest row, which is the widest member's, whether it is listed or not."""
    texts = []
    for model, path in zip(admin.site._registry, PAGES, strict=True):
        if (listing := client.get(path)).status_code == 200:
            texts.append(listing.text)
            rows = model.objects.order_by("created_at" if hasattr(model, "created_at") else "pk")
            texts += [client.get(f"{path}{row.pk}/change/").text for row in rows[:1]]
    completing = {"app_label": "tenants", "model_name": "apitoken", "field_name": "member"}
    return set(CANARY.findall(" ".join([*texts, client.get("/admin/autocomplete/", completing).text])))


def test_a_narrower_login_finds_nothing_of_wider_members_or_of_its_own_wider_past(elm):
    boss, other = join(elm, "zz_boss", group=None), join(elm, "zz_other", worker=8)
    for member, text in ((boss, "zz_of_boss"), (other, "zz_of_other")):
        leave_traces(member, text)
        Schedule.objects.create(
            member=member, prompt=text, cron="0 0 1 1 *", timezone="UTC", rights=member.rights.stamp
        )
        Spend.objects.create(member=member, month="2026-01-01", model="a")
        actions.issue_token(member)
    Connection.objects.create(tenant=elm, name="zz_crm")
    ToolUsage.objects.create(tenant=elm, tool="zz_tool", outcome="ok")
    leave_traces(moved := join(elm, "moved", group=None), "zz_before")
    client = signed_in(moved)
    wide = everything(client)
    assert wide >= {"zz_boss", "zz_of_boss", "zz_of_other", "zz_before", "zz_crm", "zz_tool"}

    # The same login has no group in a second tenant, which must not widen it in the first.
    leave_traces(join(actions.save_tenant("fir", "Fir", "UTC"), "moved", group=None), "zz_in_fir")
    for role in ("admin", "member"):
        join(elm, "moved", role, worker=7)
        assert everything(client) == {"zz_in_fir"}
    own_run = client.get(f"/admin/agents/run/{moved.runs.get().pk}/change/").text
    assert "withheld" in own_run and not CANARY.search(own_run)


def test_every_page_takes_its_rows_from_the_one_rule():
    assert [
        model.__name__ for model, page in admin.site._registry.items() if not isinstance(page, ScopedAdmin)
    ] == ["User"]


def test_filters_and_actions_reach_no_further(elm):
    leave_traces(boss := join(elm, "boss", group=None), "zz_boss")
    actions.issue_token(boss)
    client = signed_in(join(elm, "tech", worker=7))
    assert client.get("/admin/agents/run/?answer__answer__startswith=z").status_code == 403
    assert client.get(f"{MEMBERS}?group__isnull=True&active__exact=1").status_code == 200
    for path, action, row in (
        (MEMBERS, "delete_selected", boss),
        ("/admin/tenants/apitoken/", "revoke", ApiToken.objects.get()),
        ("/admin/approvals/approval/", "reject", Approval.objects.get()),
        ("/admin/tenants/tenant/", "export", elm),
    ):
        reply = client.post(path, {"action": action, "_selected_action": row.pk, "post": "yes"})
        assert not reply.streaming
    assert (
        client.post(
            f"/admin/approvals/approval/{Approval.objects.get().pk}/change/", {"decision": "approve"}
        ).status_code
        == 404
    )
    client.post(f"{MEMBERS}{boss.pk}/change/", {"role": "member", "group": "crew"})
    client.post(f"{MEMBERS}{boss.pk}/delete/", {"post": "yes"})
    assert "member" in errors(client.post("/admin/tenants/apitoken/add/", {"member": boss.pk}))
    assert Member.objects.filter(pk=boss.pk, active=True, role="admin", group=None)
    assert ApiToken.objects.get().revoked_at is None and Approval.objects.get().status == "pending"


def test_saving_keeps_a_stamp_and_replaces_nothing_out_of_reach(elm, admin_client):
    leave_traces(other := join(elm, "other", worker=8), "kept")
    forms = {
        StoredSkill: {"text": SKILL.format("kept")},
        File: {"path": "shared/kept", "content": "Edited."},
        VerifiedQuery: {"name": "kept", "definition": json.dumps(ENTRY)},
    }
    narrower = signed_in(join(elm, "tech", worker=7))
    for model, typed in forms.items():
        path = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert re.search("exists|taken", errors(narrower.post(f"{path}add/", typed | {"tenant": elm.pk})))
        for client in (admin_client, signed_in(join(elm, "boss", group=None))):
            assert client.post(f"{path}{model.objects.get().pk}/change/", typed).status_code == 302
            assert model.objects.get().rights == other.rights.stamp


def test_a_new_members_group_is_chosen_and_never_wider_than_the_givers(elm):
    boss, tech = signed_in(join(elm, "boss", group=None)), signed_in(join(elm, "tech", worker=[7, 8]))
    typed = {"tenant": elm.pk, "email": "new@x.example", "role": "member"}
    assert '<option value="" selected>Choose…' in boss.get(f"{MEMBERS}add/").text
    for client, more, cause in (
        (boss, {}, "needs a `group`"),
        (boss, {"group": "nope"}, "valid choice"),
        (boss, {"group": "crew", "attributes": "[1]"}, "is an object"),
        (tech, {"group": "(none)"}, "valid choice"),
        (tech, {"group": "office"}, "valid choice"),
        (tech, {"group": "crew", "attributes": '{"worker": 9}'}, "within your own"),
        (tech, {"group": "crew", "email": "boss@x.example"}, "within your own"),
    ):
        assert cause in errors(client.post(f"{MEMBERS}add/", typed | more))
    assert (
        tech.post(f"{MEMBERS}add/", typed | {"group": "crew", "attributes": '{"worker": 7}'}).status_code
        == 302
    )
    new = Member.objects.get(email="new@x.example", group__name="crew", attributes={"worker": 7})
    page = f"{MEMBERS}{new.pk}/change/"
    assert '<option value="crew" selected>' in boss.get(page).text

    tenant_data.export(elm, archive := io.BytesIO())
    exported = json.loads(zipfile.ZipFile(archive).read("tenants.member.jsonl").splitlines()[-1])
    assert (exported["group_name"], exported["attributes"]) == ("crew", {"worker": 7})

    boss.post(page, {"role": "member", "group": "(none)"})
    assert Member.objects.get(pk=new.pk).group is None


def test_a_removed_member_stays_removed_until_they_are_restored(elm, admin_client):
    actions.remove_member(gone := join(elm, "gone"))
    page, typed = f"{MEMBERS}{gone.pk}/change/", {"role": "admin", "group": "crew"}
    assert "removed" in errors(admin_client.post(page, typed)) and not Member.objects.get(pk=gone.pk).active
    admin_client.post(page, typed | {"restore": "on"})
    assert Member.objects.get(pk=gone.pk).active


def test_a_tenant_that_already_shares_a_key_stays_editable(elm, admin_client, applying, postgres_url):
    Source.objects.update(sealed_url=seal(postgres_url))
    Access.objects.create(tenant=actions.save_tenant("fir", "Fir", "UTC"), source=Source.objects.get(), key=1)
    page, typed = f"/admin/tenants/tenant/{elm.pk}/change/", {"name": "New", "timezone": "UTC"}
    assert admin_client.post(page, typed).status_code == 302
    assert admin_client.post(page, typed | {"shares_keys": "on"}).status_code == 302
    assert "same key" in errors(admin_client.post(page, typed))


def test_an_invitation_adds_a_member_within_the_inviters_rights(elm, settings, client):
    boss, tech = join(elm, "boss", group=None), join(elm, "tech", worker=7)

    def invite(by, email, detail=Detail.FULL, **more):
        headers = {"Authorization": f"Bearer {actions.issue_token(by, detail=detail)}"}
        return client.post(
            "/api/v1/invitations", {"email": email, **more}, "application/json", headers=headers
        ).status_code

    assert invite(boss, "new@x.example", group="crew") == 503
    with smtp_server() as mailbox:
        for name, value in mailbox.settings.items():
            setattr(settings, name, value)
        refused = [
            invite(boss, "new@x.example"),
            invite(boss, "new@x.example", group="nope"),
            invite(boss, "operator", group=None),
            invite(tech, "new@x.example", group=None),
            invite(tech, "new@x.example", group="crew", attributes={"worker": 8}),
            invite(tech, boss.email),
            invite(tech, tech.email, group=None),
            invite(boss, tech.email, Detail.PLAIN, role="member"),
        ]
        assert (
            refused == [400] * 3 + [403] * 5
            and elm.members.filter(role="admin").count() == elm.members.count() == 2
        )
        assert invite(tech, "New@x.example", group="crew", attributes={"worker": 7}) == 202
        assert invite(boss, "new@x.example") == 202
        assert mailbox.recipients == [["new@x.example"]] * 2
    assert elm.members.filter(
        email="new@x.example", role="member", group__name="crew", attributes={"worker": 7}
    )


def test_only_the_demo_offers_logins(client):
    assert client.get("/").text.count("<form") == 1
