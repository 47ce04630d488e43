from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduler", "0002_holds"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="detail",
            field=models.CharField(
                choices=[("plain", "Plain"), ("full", "Full")],
                db_default="plain",
                default="plain",
                max_length=8,
            ),
        ),
    ]
