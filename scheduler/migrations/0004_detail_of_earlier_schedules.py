from django.db import migrations

# No record says which token made a schedule, so it stays plain if a server key ever minted one for its owner.
FULL_UNLESS_HOSTED = """
    UPDATE scheduler_schedule SET detail = 'full' FROM tenants_member member
    WHERE member.id = member_id
    AND NOT EXISTS (
        SELECT FROM keys_mintedtoken JOIN tenants_apitoken token ON token.id = token_id WHERE token.member_id = member.id
    )
    AND NOT EXISTS (
        SELECT FROM tenants_auditentry entry WHERE entry.tenant_id = member.tenant_id AND action = 'token.issue'
        AND actor LIKE 'key %' AND entry.detail::jsonb ->> 'member' = member.email
    )
"""


class Migration(migrations.Migration):
    dependencies = [("scheduler", "0003_delivery_detail"), ("keys", "0001_initial")]

    operations = [migrations.RunSQL(FULL_UNLESS_HOSTED, migrations.RunSQL.noop)]
