"""An integration's kind is stored. Until now its name decided."""

from django.db import migrations, models

FILL = """
    UPDATE {} SET kind = name WHERE name IN ('email', 'sms', 'slack', 'media');
    SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [("integrations", "0002_ownership")]

    operations = [
        migrations.AddField(
            "integration", "kind", models.CharField(default="mcp", max_length=40), preserve_default=False
        ),
        migrations.AddField(
            "connection", "kind", models.CharField(default="mcp", max_length=40), preserve_default=False
        ),
        migrations.RunSQL(FILL.format("integrations_integration"), migrations.RunSQL.noop),
        migrations.RunSQL(FILL.format("integrations_connection"), migrations.RunSQL.noop),
    ]
