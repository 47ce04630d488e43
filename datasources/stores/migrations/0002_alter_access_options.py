from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("stores", "0001_initial"),
    ]

    operations = [
        migrations.AlterModelOptions(
            name="access",
            options={"verbose_name": "tenant's key", "verbose_name_plural": "tenants' keys"},
        ),
    ]
