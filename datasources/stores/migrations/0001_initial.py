import uuid

import django.db.models.deletion
from django.db import migrations, models

import workspace.db.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("tenants", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("kind", models.CharField(max_length=32)),
                ("description", models.TextField(blank=True)),
                ("sealed_url", models.TextField()),
                ("policy", workspace.db.fields.OrderedJSONField()),
                ("version", models.UUIDField(default=uuid.uuid4)),
                ("epoch", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="Circuit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("table", models.CharField(blank=True, max_length=255)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("cause", models.TextField(blank=True)),
                ("retry_at", models.DateTimeField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="circuits",
                        to="stores.source",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "table"), name="one_circuit_per_table")
                ],
            },
        ),
        migrations.CreateModel(
            name="Access",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", workspace.db.fields.OrderedJSONField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accesses",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accesses",
                        to="stores.source",
                    ),
                ),
            ],
            options={
                "verbose_name": "tenant's key",
                "verbose_name_plural": "tenants' keys",
                "constraints": [
                    models.UniqueConstraint(fields=("tenant", "source"), name="one_key_per_source")
                ],
            },
        ),
    ]
