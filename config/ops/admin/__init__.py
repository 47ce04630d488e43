"""The operator's pages. Importing them registers them."""

from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin  # noqa: F401  Registers what is removed below.
from django.contrib.auth.models import Group

from config.ops.admin import activity, knowledge, people, sources

__all__ = ["activity", "knowledge", "people", "sources"]

admin.site.unregister(Group)  # Rights come from a member's role.
