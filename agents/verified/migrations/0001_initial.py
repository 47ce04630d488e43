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
            name="VerifiedQuery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64)),
                ("definition", workspace.db.fields.OrderedJSONField()),
                ("digest", models.CharField(max_length=32)),
                ("declared", models.BooleanField(default=False)),
                ("updated_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
                (
                    "tenant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verified_queries",
                        to="tenants.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "verified queries",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("tenant", "name"), name="one_verified_query_per_name", nulls_distinct=False
                    )
                ],
            },
        ),
    ]
