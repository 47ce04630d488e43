"""All that Descant holds of a tenant: its export, and how long it is kept."""

import json
import shutil
import zipfile
from collections.abc import Iterable
from datetime import timedelta
from typing import IO

from django.apps import apps
from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from agents.actions import delete_conversation
from agents.boards import readings
from agents.models import Conversation, Run, ToolUse
from approvals.models import Approval
from scheduler.models import Firing, Occurrence, Schedule
from workspace.artifacts import reading
from workspace.tenants.models import AuditEntry, Member, Tenant

#: Each model that is exported, with the look-up from its rows to their tenant. Of several, any may lead there.
EXPORTED = {
    "tenants.Tenant": "pk",
    **dict.fromkeys(
        "tenants.Member tenants.AuditEntry stores.Access files.File knowledge.Page knowledge.StoredSkill "
        "verified.VerifiedQuery integrations.Connection integrations.ToolUsage agents.Run agents.ToolUse".split(),
        "tenant",
    ),
    **dict.fromkeys(
        "agents.Conversation agents.Rating agents.Spend approvals.Approval scheduler.Schedule artifacts.Artifact".split(),
        "member__tenant",
    ),
    **dict.fromkeys(
        "agents.Message agents.Event agents.StoredResult agents.ModelCall".split(), "run__tenant"
    ),
    **dict.fromkeys(["insights.Observation", "insights.Mend"], "tenant"),
    **dict.fromkeys("insights.WrittenQuery insights.Replay insights.ExamItem".split(), "observation__tenant"),
    "insights.Trial": "mend__tenant",
    "boards.Board": "member__tenant",
    "boards.Tile": "board__member__tenant",
    "approvals.Notice": "member__tenant",
    "sharing.Share": "member__tenant",
    "agents.Forgotten": "conversation__member__tenant",
    "files.Version": "file__tenant",
    "scheduler.Occurrence": "schedule__member__tenant",
    "scheduler.Alert": "member__tenant",
    "scheduler.Firing": "alert__member__tenant",
    "scheduler.Delivery": "occurrence__schedule__member__tenant firing__alert__member__tenant",
}
EXPIRED_AT_A_TIME = 200


def counts(tenants: Iterable[Tenant]) -> dict[str, int]:
    """Their rows, by what each kind is called."""
    ids, found = [tenant.pk for tenant in tenants], {}
    for label, paths in EXPORTED.items():
        if count := (model := apps.get_model(label)).objects.filter(_of(ids, paths)).count():
            found[str(model._meta.verbose_name_plural)] = count
    return found


def _of(tenant_ids: list[int], paths: str) -> Q:
    return Q(*((f"{path}__in", tenant_ids) for path in paths.split()), _connector=Q.OR)


def export(tenant: Tenant, file: IO[bytes]) -> None:
    """A zip with a JSON Lines file for each table, and the artifacts. No credential is in it."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for label, paths in EXPORTED.items():
            model = apps.get_model(label)
            names = [
                each.attname for each in model._meta.fields if not each.name.startswith(("sealed_", "token"))
            ]
            # A group's rules are the operator's, and are not exported. Its name says what a member's id can't.
            extra = {"group_name": F("group__name")} if model is Member else {}
            with archive.open(f"{label.lower()}.jsonl", "w", force_zip64=True) as lines:
                for row in (
                    model.objects.filter(_of([tenant.pk], paths))
                    .order_by("pk")
                    .values(*names, **extra)
                    .iterator(200)
                ):
                    lines.write(json.dumps(row, default=str).encode() + b"\n")
        for member in tenant.members.all():
            for artifact in reading.of_member(member):
                name = f"artifacts/{artifact.pk}/{artifact.name}"
                with (
                    reading.open_file(artifact) as content,
                    archive.open(name, "w", force_zip64=True) as copy,
                ):
                    shutil.copyfileobj(content, copy)


def expire() -> None:
    readings.expire()
    if days := settings.DESCANT_RETENTION_DAYS:
        before = timezone.now() - timedelta(days=days)
        live = Run.objects.filter(
            Q(finished_at=None) | Q(finished_at__gte=before), conversation=OuterRef("pk")
        )
        old = Conversation.objects.filter(~Exists(live), created_at__lt=before).select_related(
            "member__tenant"
        )
        for conversation in old[:EXPIRED_AT_A_TIME]:
            delete_conversation(conversation)
        Approval.objects.filter(
            ~Exists(Run.objects.filter(pk=OuterRef("run_id"))), created_at__lt=before
        ).delete()
        Occurrence.objects.filter(run=None, claimed_at__lt=before).delete()
        Schedule.objects.filter(
            status__in=["cancelled", "finished"], occurrences=None, resumed_at__lt=before
        ).delete()
        Firing.objects.filter(at__lt=before).delete()
        ToolUse.objects.filter(at__lt=before).delete()
    if days := settings.DESCANT_AUDIT_DAYS:
        AuditEntry.objects.filter(at__lt=timezone.now() - timedelta(days=days)).delete()
