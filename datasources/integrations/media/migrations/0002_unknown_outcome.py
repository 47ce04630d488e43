"""A prediction's creation has the same outcomes as every other effect."""

from django.db import migrations, models

# A creation that failed for certain left no row, so a failed row without Replicate's id was in doubt.
RENAME = """
    UPDATE media_prediction SET status = 'started' WHERE status = 'creating';
    UPDATE media_prediction SET status = 'unknown' WHERE status = 'failed' AND remote_id = ''
"""


class Migration(migrations.Migration):
    dependencies = [("media", "0001_initial")]

    operations = [
        migrations.AlterField(
            model_name="prediction",
            name="status",
            field=models.CharField(
                choices=[
                    ("started", "Started"),
                    ("unknown", "Unknown"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                ],
                default="started",
                max_length=8,
            ),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(
                condition=models.Q(("status", "started")), fields=["created_at"], name="started_predictions"
            ),
        ),
        migrations.RunSQL(RENAME),
    ]
