"""Writes the pages that tell a model about a source's tables, columns and values."""
