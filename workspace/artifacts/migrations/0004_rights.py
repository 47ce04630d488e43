from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("artifacts", "0003_earlier_links"),
    ]

    operations = [
        migrations.AddField(
            model_name="artifact",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
        # An upload holds no rows of a source.
        migrations.RunSQL(
            "UPDATE artifacts_artifact SET rights = '' WHERE run_id IS NULL", migrations.RunSQL.noop
        ),
    ]
