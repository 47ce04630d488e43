from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("verified", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="verifiedquery",
            name="rights",
            field=models.CharField(blank=True, default="", editable=False, max_length=64),
        ),
        # What an admin added may quote any of the tenant's rows.
        migrations.RunSQL(
            "UPDATE verified_verifiedquery SET rights = '0/' WHERE NOT declared AND tenant_id IS NOT NULL",
            migrations.RunSQL.noop,
        ),
    ]
