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
            name="Artifact",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("conversation_id", models.UUIDField(db_index=True)),
                ("run_id", models.UUIDField(db_index=True, null=True)),
                ("number", models.PositiveIntegerField(null=True)),
                ("key", models.CharField(blank=True, max_length=32)),
                ("name", models.CharField(max_length=255)),
                ("size", models.BigIntegerField()),
                ("path", models.CharField(max_length=255)),
                ("token", models.CharField(blank=True, max_length=64)),
                ("details", workspace.db.fields.OrderedJSONField(default=dict)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("writing", "Writing"),
                            ("ready", "Ready"),
                            ("deleted", "Deleted"),
                            ("erased", "Erased"),
                        ],
                        default="writing",
                        max_length=8,
                    ),
                ),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "member",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="artifacts",
                        to="tenants.member",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadedTable",
            fields=[
                (
                    "artifact",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="table",
                        serialize=False,
                        to="artifacts.artifact",
                    ),
                ),
                ("columns", workspace.db.fields.OrderedJSONField()),
                ("rows", workspace.db.fields.OrderedJSONField()),
            ],
        ),
        migrations.AddIndex(
            model_name="artifact",
            index=models.Index(
                condition=models.Q(("status", "erased"), _negated=True),
                fields=["expires_at"],
                name="expiring_files",
            ),
        ),
        migrations.AddConstraint(
            model_name="artifact",
            constraint=models.UniqueConstraint(
                fields=("conversation_id", "number"), name="one_file_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="artifact",
            constraint=models.UniqueConstraint(
                condition=models.Q(("key", ""), _negated=True),
                fields=("conversation_id", "key"),
                name="one_file_per_key",
            ),
        ),
        migrations.AddConstraint(
            model_name="artifact",
            constraint=models.UniqueConstraint(
                condition=models.Q(("token", ""), _negated=True), fields=("token",), name="one_file_per_link"
            ),
        ),
    ]
