from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0003_embeddings_cascade")]

    operations = [
        migrations.AddField("page", "plan", models.JSONField(db_default={})),
        migrations.AddField("embedding", "is_name", models.BooleanField(db_default=False)),
        # Until the catalogs are next read, a table that was known to need a sample still gets one.
        migrations.RunSQL(
            """UPDATE knowledge_page SET plan = '{"is_open": true}' WHERE layer = 1 AND basis = 'open'""",
            migrations.RunSQL.noop,
        ),
    ]
