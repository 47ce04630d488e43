"""Reads PostgreSQL: `guard` confines a query to one tenant, and `source` runs it."""
