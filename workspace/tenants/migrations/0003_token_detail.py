from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tenants", "0002_ownership"),
    ]

    operations = [
        migrations.AddField(
            model_name="apitoken",
            name="detail",
            field=models.CharField(
                choices=[("plain", "Plain"), ("full", "Full")], db_default="full", max_length=8
            ),
        ),
    ]
