from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0002_pgvector"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="page",
            options={"verbose_name": "wiki page"},
        ),
        migrations.AlterModelOptions(
            name="storedskill",
            options={"verbose_name": "skill"},
        ),
    ]
