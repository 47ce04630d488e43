from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("approvals", "0002_holds"),
    ]

    operations = [
        migrations.AddField(
            model_name="approval",
            name="rights",
            field=models.CharField(blank=True, default="0/", editable=False, max_length=64),
        ),
    ]
