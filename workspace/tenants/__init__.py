"""Tenants, their members and tokens, sealed secrets, and the audit log."""
