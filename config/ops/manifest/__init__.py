"""Reads descant.yaml, and makes the database match it."""
