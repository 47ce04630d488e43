"""The admin pages that need descant.yaml's parser or the upkeep commands. Every other page is in its own app."""

from django.contrib import admin
from django.contrib.auth.admin import GroupAdmin  # noqa: F401  Registers what is removed below.
from django.contrib.auth.models import Group

from config.ops.admin import groups, metrics, sources, tenants, verified

__all__ = ["groups", "metrics", "sources", "tenants", "verified"]

admin.site.unregister(Group)  # Django's own. Rights come from a member's role and group.
