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
            name="Integration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40, unique=True)),
                ("description", models.TextField(default="")),
                ("sealed_settings", models.TextField()),
                ("risks", workspace.db.fields.OrderedJSONField(default=dict)),
                ("trust_read_only_hints", models.BooleanField(default=False)),
                ("oauth", models.BooleanField(default=False)),
                ("self_service", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                ("description", models.TextField(default="")),
                ("sealed_settings", models.TextField()),
                ("declared", models.BooleanField(default=False)),
                ("by_tenant", models.BooleanField(default=False)),
                ("ready", models.BooleanField(default=True)),
                ("version", models.UUIDField(default=uuid.uuid4)),
                ("tools", workspace.db.fields.OrderedJSONField(null=True)),
                ("tools_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connections",
                        to="tenants.tenant",
                    ),
                ),
                (
                    "server",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="connections",
                        to="integrations.integration",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="OAuthRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=128)),
                ("sealed_value", models.TextField()),
                ("expires_at", models.DateTimeField(null=True)),
                (
                    "connection",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="oauth_records",
                        to="integrations.connection",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state_digest", models.CharField(max_length=32, unique=True)),
                ("redirect_uri", models.TextField()),
                ("expires_at", models.DateTimeField()),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sign_ins",
                        to="integrations.connection",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="tenants.member"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ToolUsage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("tool", models.CharField(max_length=200)),
                ("outcome", models.CharField(max_length=32)),
                ("calls", models.BigIntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tool_usage",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "tool metric",
            },
        ),
        migrations.AddConstraint(
            model_name="connection",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="one_connection_per_name"),
        ),
        migrations.AddConstraint(
            model_name="oauthrecord",
            constraint=models.UniqueConstraint(fields=("connection", "key"), name="one_oauth_record_per_key"),
        ),
        migrations.AddConstraint(
            model_name="toolusage",
            constraint=models.UniqueConstraint(
                fields=("tenant", "tool", "outcome"), name="one_usage_per_outcome"
            ),
        ),
    ]
