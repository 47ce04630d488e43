"""Importing these registers their pages."""

from agents.admin import activity, ratings

__all__ = ["activity", "ratings"]
