"""Reads MongoDB: `guard` confines a pipeline to one tenant, and `source` runs it."""
