import django.db.models.deletion
from django.db import migrations, models

import workspace.artifacts.models


class Migration(migrations.Migration):
    dependencies = [
        ("artifacts", "0001_initial"),
        ("tenants", "0003_token_detail"),
    ]

    operations = [
        migrations.CreateModel(
            name="PublicLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "token",
                    models.CharField(
                        default=workspace.artifacts.models.new_token, max_length=64, unique=True
                    ),
                ),
                ("sent", models.BooleanField()),
                ("expires_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "artifact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="public_links",
                        to="artifacts.artifact",
                    ),
                ),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="public_links",
                        to="tenants.member",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Ticket",
            fields=[
                (
                    "token",
                    models.CharField(
                        default=workspace.artifacts.models.new_token,
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                (
                    "artifact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tickets",
                        to="artifacts.artifact",
                    ),
                ),
            ],
        ),
    ]
