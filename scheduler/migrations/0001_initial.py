import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import workspace.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("agents", "0001_initial"),
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("prompt", models.TextField()),
                ("condition", models.TextField(blank=True)),
                ("cron", models.CharField(blank=True, max_length=200)),
                ("every_minutes", models.PositiveIntegerField(null=True)),
                ("at", models.DateTimeField(null=True)),
                ("timezone", models.CharField(max_length=64)),
                ("email_to", workspace.db.fields.OrderedJSONField(default=list)),
                ("slack", models.BooleanField(default=False)),
                ("sealed_webhook_url", models.TextField(blank=True)),
                ("sealed_webhook_secret", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("active", "Active"),
                            ("paused", "Paused"),
                            ("finished", "Finished"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="active",
                        max_length=16,
                    ),
                ),
                ("next_due_at", models.DateTimeField(null=True, verbose_name="next run")),
                ("paused_because", models.TextField(blank=True)),
                ("resumed_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "conversation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agents.conversation",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="schedules",
                        to="tenants.member",
                        verbose_name="owner",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Occurrence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_at", models.DateTimeField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("done", "Done"),
                            ("quiet", "Quiet"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("missed", "Missed"),
                            ("skipped", "Skipped"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("claimed_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "run",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="occurrence",
                        to="agents.run",
                    ),
                ),
                (
                    "schedule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="occurrences",
                        to="scheduler.schedule",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("conversation", "Conversation"),
                            ("email", "Email"),
                            ("slack", "Slack"),
                            ("webhook", "Webhook"),
                            ("notice", "Notice"),
                        ],
                        max_length=16,
                    ),
                ),
                ("topic", models.CharField(blank=True, max_length=64)),
                ("text", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("started", "Started"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("touched_at", models.DateTimeField(null=True)),
                (
                    "occurrence",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="scheduler.occurrence",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ["waiting", "started"])),
                        fields=["status"],
                        name="open_deliveries",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("occurrence", "channel", "topic"), name="one_delivery_each"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="schedule",
            index=models.Index(
                condition=models.Q(("next_due_at__isnull", False)),
                fields=["next_due_at"],
                name="due_schedules",
            ),
        ),
        migrations.AddIndex(
            model_name="occurrence",
            index=models.Index(
                condition=models.Q(("status", "open")), fields=["schedule"], name="open_occurrences"
            ),
        ),
        migrations.AddConstraint(
            model_name="occurrence",
            constraint=models.UniqueConstraint(fields=("schedule", "due_at"), name="one_occurrence_per_time"),
        ),
    ]
