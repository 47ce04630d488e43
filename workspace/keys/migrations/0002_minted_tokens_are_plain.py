from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("keys", "0001_initial"), ("tenants", "0003_token_detail")]

    operations = [
        migrations.RunSQL(
            "UPDATE tenants_apitoken SET detail = 'plain' WHERE id IN (SELECT token_id FROM keys_mintedtoken)",
            migrations.RunSQL.noop,
        )
    ]
