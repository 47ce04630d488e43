"""Every link used to be public. Those that went out in a message stay so, and the rest become their owners' alone."""

import json
import re
import secrets
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from django.conf import settings
from django.db import migrations

TOKEN = re.compile(r"/d/([0-9a-f]{40})/")
#: How a message named its files then.
FIELDS = {"email.send": "body", "sms.send": "body", "slack.post": "text"}
MENTION = re.compile(r"\[((?:\\.|[^\\\[\]\n]){0,300})\](?:\(((?:[^()\n]|\([^()\n]*\)){1,300})\))?")
FOLDERS = re.compile(r"^(?:(?:sandbox|file|attachment|artifact):)?(?:[\w.]*/)*#?")
SLACK_CHARS = 3000
#: It left, or may have.
TRIED = ("started", "done", "unknown")


def keep_sent_links(apps: Any, schema_editor: Any) -> None:
    files = (
        apps.get_model("artifacts.Artifact")
        .objects.filter(status="ready", member__active=True)
        .exclude(token="")
    )
    links, audit = (
        apps.get_model("artifacts.PublicLink").objects,
        apps.get_model("tenants.AuditEntry").objects,
    )
    for file, sent_at in (*_in_approved_messages(apps, files, audit), *_in_deliveries(apps, files)):
        owner = file.member
        removals = audit.filter(tenant=owner.tenant_id, action="member.remove", target=owner.email)
        if not removals.filter(at__gt=sent_at).exists():
            # For as long as it would have worked.
            fields = {"artifact": file, "member": owner, "sent": True, "expires_at": file.expires_at}
            links.get_or_create(token=file.token, defaults=fields)


def _in_approved_messages(apps: Any, files: Any, audit: Any) -> Iterator[tuple[Any, datetime]]:
    for approval in apps.get_model("approvals.Approval").objects.filter(outcome__in=TRIED).iterator():
        at, tenant = approval.started_at or approval.created_at, approval.member.tenant_id
        pasted = TOKEN.findall(json.dumps(approval.arguments))
        yield from ((file, at) for file in files.filter(token__in=pasted, member__tenant=tenant))
        if not (field := FIELDS.get(approval.tool)):
            continue
        there = files.filter(conversation_id=approval.conversation_id, created_at__lte=at).order_by("number")
        # An id that an edit added was sent as it stood.
        for file in _mentioned(
            approval.arguments.get(field), _mentioned(approval.proposed.get(field), there)
        ):
            replacements = audit.filter(tenant=tenant, action="artifact.link", target=str(file.pk))
            if not replacements.filter(at__gt=at).exists():
                yield file, at


def _mentioned(text: object, files: Any) -> list[Any]:
    by_name = {file.name: file for file in files} | {f"f{file.number}": file for file in files}
    names = []
    for label, target in MENTION.findall(str(text)):
        name = FOLDERS.sub("", unquote(target.strip("<> ")))
        ref = (
            re.fullmatch(r"(f\d+)(?:\.\w{1,5})?", name, re.IGNORECASE)
            if target
            else re.fullmatch(r"(f\d+)", label)
        )
        names.append(ref[1].lower() if ref else name)
    return [by_name[name] for name in names if name in by_name]


def _in_deliveries(apps: Any, files: Any) -> Iterator[tuple[Any, datetime]]:
    outward = apps.get_model("scheduler.Delivery").objects.filter(channel__in=("email", "slack", "webhook"))
    sent = outward.filter(status__in=TRIED) | outward.filter(error__endswith="and took it for the others.")
    for delivery in sent.exclude(occurrence__run=None).select_related("occurrence__run").iterator(200):
        run = delivery.occurrence.run
        text = run.answer["answer"][: SLACK_CHARS if delivery.channel == "slack" else None]
        if delivery.channel == "webhook":
            text += json.dumps(run.answer.get("files"))
        for file in files.filter(token__in=TOKEN.findall(text), member=run.member_id):
            yield file, delivery.touched_at or run.created_at


def give_revoked_files_an_address(apps: Any, schema_editor: Any) -> None:
    """The one that its answer shows, if that is known. It now opens for the owner alone."""
    runs = apps.get_model("agents.Run").objects
    for file in apps.get_model("artifacts.Artifact").objects.filter(status="ready", token="").iterator():
        answer = runs.filter(pk=file.run_id).values_list("answer", flat=True).first() or {}
        urls = [each["url"] or "" for each in answer.get("files", []) if each["id"] == str(file.pk)]
        file.token = next(iter(TOKEN.findall("".join(urls))), None) or secrets.token_hex(20)
        file.save(update_fields=["token"])


def lift_the_default_expiry(apps: Any, schema_editor: Any) -> None:
    if not settings.DESCANT_FILE_DAYS:
        apps.get_model("artifacts.Artifact").objects.filter(status="ready").update(expires_at=None)


class Migration(migrations.Migration):
    dependencies = [
        ("artifacts", "0002_public_links"),
        ("agents", "0001_initial"),
        ("approvals", "0001_initial"),
        ("scheduler", "0001_initial"),
    ]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (keep_sent_links, give_revoked_files_an_address, lift_the_default_expiry)
    ]
