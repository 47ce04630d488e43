"""Importing these registers their pages."""

from agents.admin import activity, ratings, usage

__all__ = ["activity", "ratings", "usage"]
