import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import workspace.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("conversation_id", models.UUIDField()),
                ("run_id", models.UUIDField()),
                ("call_id", models.TextField()),
                ("tool", models.CharField(max_length=255)),
                ("risk", models.CharField(choices=[("medium", "Medium"), ("high", "High")], max_length=8)),
                ("summary", models.TextField(blank=True)),
                ("schema", workspace.db.fields.OrderedJSONField()),
                ("proposed", workspace.db.fields.OrderedJSONField()),
                ("arguments", workspace.db.fields.OrderedJSONField()),
                ("needs_admin", models.BooleanField(default=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="pending",
                        max_length=16,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), verbose_name="requested at"
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("announced", models.BooleanField(default=False)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("started", "Started"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                        ],
                        max_length=8,
                    ),
                ),
                ("started_at", models.DateTimeField(null=True)),
                ("reply", models.TextField(blank=True)),
                (
                    "decided_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="tenants.member",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="approvals",
                        to="tenants.member",
                        verbose_name="requested by",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("status", "pending")),
                        fields=["expires_at"],
                        name="pending_approvals",
                    ),
                    models.Index(
                        condition=models.Q(("announced", False)),
                        fields=["status"],
                        name="unannounced_approvals",
                    ),
                    models.Index(
                        condition=models.Q(("outcome", "started")),
                        fields=["started_at"],
                        name="actions_under_way",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("run_id", "call_id"), name="one_approval_per_call")
                ],
            },
        ),
    ]
