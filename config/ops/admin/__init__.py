"""The operator's pages. Importing them registers them."""

from config.ops.admin import activity, knowledge, people, sources

__all__ = ["activity", "knowledge", "people", "sources"]
