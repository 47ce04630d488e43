"""Importing these registers their pages."""

from agents.admin import ratings

__all__ = ["ratings"]
