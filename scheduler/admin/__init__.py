"""Importing these registers their pages."""

from scheduler.admin import alerts, schedules

__all__ = ["alerts", "schedules"]
