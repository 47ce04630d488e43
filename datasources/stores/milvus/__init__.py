"""Reads Milvus: `guard` confines a search to one tenant, and `source` runs it."""
