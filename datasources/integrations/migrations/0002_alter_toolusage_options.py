from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("integrations", "0001_initial"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="toolusage",
            options={"verbose_name": "tool metric"},
        ),
    ]
