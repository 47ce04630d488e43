"""What a host's backend may do with its server key: keep tenants and members in step with its own.

Every change is idempotent, and all or nothing. A change of one tenant or member is a batch of one.
"""
