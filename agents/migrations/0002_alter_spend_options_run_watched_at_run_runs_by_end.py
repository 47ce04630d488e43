from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0001_initial"),
        ("tenants", "0002_alter_auditentry_options"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="spend",
            options={"verbose_name": "usage", "verbose_name_plural": "usage"},
        ),
        migrations.AddField(
            model_name="run",
            name="watched_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["finished_at"], name="runs_by_end"),
        ),
    ]
