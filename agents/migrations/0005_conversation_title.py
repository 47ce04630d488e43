from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("agents", "0004_acting_as_the_member")]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="title",
            field=models.CharField(blank=True, db_default="", default="", max_length=120),
        ),
    ]
