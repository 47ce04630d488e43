import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0004_plans_and_names"),
        ("tenants", "0004_rights"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="page",
            name="one_page_per_layer",
        ),
        migrations.AddField(
            model_name="page",
            name="variant",
            field=models.CharField(blank=True, db_default="", max_length=32),
        ),
        migrations.AddField(
            model_name="storedskill",
            name="rights",
            field=models.CharField(blank=True, default="", editable=False, max_length=64),
        ),
        migrations.AddConstraint(
            model_name="page",
            constraint=models.UniqueConstraint(
                models.F("path"),
                models.F("layer"),
                django.db.models.functions.comparison.Coalesce("tenant", 0),
                models.F("variant"),
                name="one_page_per_variant",
            ),
        ),
        # A run may have written it, from any of the tenant's rows.
        migrations.RunSQL(
            "UPDATE knowledge_storedskill SET rights = '0/' WHERE tenant_id IS NOT NULL",
            migrations.RunSQL.noop,
        ),
    ]
