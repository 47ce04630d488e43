"""Seeded generators of queries, for comparing each guard with its oracle."""
