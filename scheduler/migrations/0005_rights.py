from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("scheduler", "0004_detail_of_earlier_schedules"),
    ]

    operations = [
        migrations.AddField(
            model_name="schedule",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
    ]
