"""A run's flags become its kind and its state. Its status is now worked out from the state."""

from django.db import migrations, models
from django.db.models import Case, Q, Value, When

FILL = """
    UPDATE agents_run SET
        kind = CASE
            WHEN describes THEN 'description'
            WHEN relays IS NOT NULL THEN 'relay'
            WHEN scheduled THEN 'scheduled'
            WHEN pinned THEN 'exam'
            ELSE 'chat'
        END,
        state = CASE
            WHEN status = 'queued' AND NOT active THEN 'behind'
            WHEN status = 'queued' AND NOT has_place THEN 'waiting'
            WHEN status = 'queued' THEN 'admitted'
            WHEN status = 'awaiting_approval' THEN 'paused'
            WHEN status = 'running' AND NOT has_place THEN 'resuming'
            ELSE status
        END;
    SET CONSTRAINTS ALL IMMEDIATE
"""
KINDS = ["chat", "scheduled", "relay", "exam", "description"]
STATUS_BY_STATE = {
    "behind": "queued",
    "waiting": "queued",
    "admitted": "queued",
    "running": "running",
    "paused": "awaiting_approval",
    "resuming": "running",
    "done": "done",
    "failed": "failed",
    "cancelled": "cancelled",
}


def choices(values: list[str]) -> list[tuple[str, str]]:
    return [(value, value.replace("_", " ").title()) for value in dict.fromkeys(values)]


class Migration(migrations.Migration):
    dependencies = [("agents", "0001_initial")]

    operations = [
        migrations.AddField(
            "run", "kind", models.CharField(choices=choices(KINDS), default="chat", max_length=16)
        ),
        migrations.AddField(
            "run",
            "state",
            models.CharField(choices=choices([*STATUS_BY_STATE]), default="behind", max_length=16),
        ),
        migrations.RunSQL(FILL),
        migrations.RemoveConstraint("run", "one_active_run"),
        migrations.RemoveIndex("run", "placed_runs"),
        migrations.RemoveIndex("run", "unfinished_runs"),
        *(
            migrations.RemoveField("run", name)
            for name in ("describes", "scheduled", "pinned", "active", "has_place", "status")
        ),
        migrations.AddField(
            "run",
            "status",
            models.GeneratedField(
                expression=Case(
                    *(When(state=state, then=Value(status)) for state, status in STATUS_BY_STATE.items())
                ),
                output_field=models.CharField(choices=choices([*STATUS_BY_STATE.values()]), max_length=24),
                choices=choices([*STATUS_BY_STATE.values()]),
                db_persist=True,
            ),
        ),
        migrations.AddIndex(
            "run",
            models.Index(
                fields=["tenant"], condition=Q(state__in=("admitted", "running")), name="placed_runs"
            ),
        ),
        migrations.AddIndex(
            "run",
            models.Index(
                fields=["tenant"], condition=Q(state__in=("waiting", "resuming")), name="waiting_runs"
            ),
        ),
        migrations.AddConstraint(
            "run",
            models.UniqueConstraint(
                fields=("conversation",),
                condition=Q(state__in=("waiting", "resuming", "admitted", "running", "paused")),
                name="one_active_run",
            ),
        ),
    ]
