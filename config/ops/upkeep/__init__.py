"""Looks after what is stored: backups, restores, retention, and a tenant's export and deletion."""
