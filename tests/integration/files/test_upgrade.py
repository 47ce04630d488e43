"""Files, links and tokens that the first release stored."""

from datetime import timedelta
from importlib import import_module
from uuid import uuid4

from django.apps import apps
from django.db import connection
from django.utils import timezone

from agents.models import Conversation, Run
from approvals.models import Approval
from scheduler.models import Occurrence, Schedule
from tests.integration.files.test_artifacts import put
from workspace.artifacts import reading
from workspace.artifacts.models import Artifact
from workspace.keys import actions as keys
from workspace.tenants.actions import audit, authenticate, issue_token
from workspace.tenants.models import Detail


def migrate(app, name):
    for operation in import_module(f"{app}.migrations.{name}").Migration.operations:
        if hasattr(operation, "code"):
            operation.code(apps, None)
        else:
            connection.cursor().execute(operation.sql)


def approved(shelf, proposed, body=None, outcome="done"):
    now = timezone.now()
    Approval.objects.create(
        member=shelf.member, conversation_id=shelf.conversation_id, run_id=uuid4(), tool="email.send", schema={},
        proposed={"body": proposed}, arguments={"body": body or proposed}, outcome=outcome, started_at=now, expires_at=now,
    )  # fmt: skip


def test_only_links_that_were_sent_stay_public(shelf, client):
    names = "mailed cut added waiting replaced delivered beside revoked".split()
    files = {name: put(shelf, name, f"{name}.txt") for name in names}
    in_a_year, member = timezone.now() + timedelta(days=365), shelf.member
    Artifact.objects.update(expires_at=in_a_year, created_at=timezone.now() - timedelta(days=1))
    approved(shelf, "[it](mailed.txt) [f2]", "[it](mailed.txt) [f3]")
    approved(shelf, "[f4]", outcome="")
    approved(shelf, "[f5]")
    audit(member, "artifact.link", str(files["replaced"].pk))
    member.tenant.audit.update(at=timezone.now())
    run = Run.objects.create(
        id=shelf.run_id, conversation=Conversation.objects.create(member=member), member=member, tenant=member.tenant,
        answer={"answer": reading.link(files["delivered"]), "files": [*map(reading.describe, files.values())]},
        created_at=timezone.now(),
    )  # fmt: skip
    occurrence = Occurrence.objects.create(schedule=member.schedules.create(), run=run, due_at=timezone.now())
    occurrence.deliveries.create(channel="email", status="done")
    Artifact.objects.filter(pk=files["revoked"].pk).update(token="")

    migrate("workspace.artifacts", "0003_earlier_links")

    owner = {"Authorization": f"Bearer {issue_token(member)}"}
    assert [name for name in names if client.head(reading.link(files[name])).status_code == 200] == [
        "mailed",
        "delivered",
    ]
    assert {client.head(reading.link(file), headers=owner).status_code for file in files.values()} == {200}
    assert set(Artifact.objects.values_list("expires_at", flat=True)) == {None}
    assert set(member.public_links.values_list("expires_at", flat=True)) == {in_a_year}


def test_what_a_server_key_minted_becomes_plain(shelf):
    member, key = shelf.member, keys.authenticate(keys.issue_key("host"))
    tokens = [keys.mint_token(member, Detail.FULL, key=key), issue_token(member)]
    other = member.tenant.members.create(email="own@example.com")
    for owner in (member, other):
        owner.schedules.create()
    migrate("workspace.keys", "0002_minted_tokens_are_plain")
    migrate("scheduler", "0004_detail_of_earlier_schedules")
    assert [authenticate(token).detail for token in tokens] == ["plain", "full"]
    assert [Schedule.objects.get(member=owner).detail for owner in (member, other)] == ["plain", "full"]
