import django.db.models.deletion
from django.db import migrations, models

import workspace.database


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0001_initial"),
        ("tenants", "0002_tenant_engine"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="brain_error",
            field=workspace.database.OrderedJSONField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="engine",
            field=models.CharField(
                choices=[("brain", "Brain"), ("fixed", "Fixed")], default="brain", max_length=8
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="may_use_verified",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="run",
            name="pinned",
            field=models.BooleanField(default=False),
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="rating",
                        serialize=False,
                        to="agents.run",
                    ),
                ),
                ("score", models.CharField(choices=[("up", "Good"), ("down", "Bad")], max_length=4)),
                ("comment", models.TextField(blank=True)),
                ("at", models.DateTimeField()),
                (
                    "member",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="ratings",
                        to="tenants.member",
                    ),
                ),
            ],
        ),
    ]
