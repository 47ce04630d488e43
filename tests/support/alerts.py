def add_alert(stack, tenant, email):
    """Paused, and put straight into the database, since a metric would apply to every test on the shared stack."""
    [(id,)] = stack.sql(
        """
        INSERT INTO scheduler_alert (id, member_id, title, metric, direction, threshold, every_minutes, email_to, rights,
            status, paused_because, version, watched, watched_rights, unit, failures, error, error_rights)
        SELECT gen_random_uuid(), member.id, slug, '{"metrics": ["leads"]}', 'above', '1', 60, '[]', '0/',
            'paused', '', 0, '[]', '0/', '', 0, '', '0/'
        FROM tenants_member member JOIN tenants_tenant tenant ON tenant.id = tenant_id WHERE slug = %s AND email = %s
        RETURNING id
        """,
        tenant,
        email,
    )
    return str(id)
