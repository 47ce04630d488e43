from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("agents", "0002_kind_and_state"),
    ]

    operations = [
        migrations.AddField(
            model_name="message",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="withheld_until",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="storedresult",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
    ]
