from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("files", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="file",
            name="rights",
            field=models.CharField(blank=True, default="", editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="version",
            name="rights",
            field=models.CharField(blank=True, default="", editable=False, max_length=64),
        ),
        # Every run so far saw all of its tenant's rows.
        migrations.RunSQL(
            [
                "UPDATE files_version SET rights = '0/' WHERE file_id IN (SELECT file_id FROM files_version WHERE run_id IS NOT NULL)",
                "UPDATE files_file SET rights = '0/' WHERE id IN (SELECT file_id FROM files_version WHERE run_id IS NOT NULL)",
            ],
            migrations.RunSQL.noop,
        ),
    ]
