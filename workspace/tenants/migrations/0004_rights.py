import uuid

import django.db.models.deletion
from django.db import migrations, models

import workspace.db.fields


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0003_token_detail"),
    ]

    operations = [
        migrations.AddField(
            model_name="auditentry",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="member",
            name="attributes",
            field=workspace.db.fields.OrderedJSONField(
                blank=True, db_default=models.Value("{}"), default=dict
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="declared_keys",
            field=workspace.db.fields.OrderedJSONField(
                db_default=models.Value("[]"), default=list, editable=False
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="outgrown",
            field=workspace.db.fields.OrderedJSONField(
                db_default=models.Value("[]"), default=list, editable=False
            ),
        ),
        migrations.AddField(
            model_name="tenant",
            name="policy_era",
            field=models.PositiveBigIntegerField(db_default=0, default=0, editable=False),
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=64, unique=True)),
                ("definition", workspace.db.fields.OrderedJSONField()),
                ("epoch", models.UUIDField(default=uuid.uuid4)),
                ("is_default", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("is_default", True)),
                        fields=("is_default",),
                        name="one_default_group",
                    )
                ],
            },
        ),
        migrations.AddField(
            model_name="member",
            name="group",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="members",
                to="tenants.group",
            ),
        ),
    ]
