"""The admin's front page, grouped by what an operator is doing and not by package."""

import os
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin import apps
from django.http import HttpRequest
from django.urls import reverse
from django.utils.text import slugify

from workspace.runtime.addresses import FLOWER

#: By app label. An app that is missing here keeps a group of its own.
GROUPS = {
    "Activity": ("agents", "approvals", "scheduler", "boards", "sharing", "artifacts"),
    "People and access": ("tenants", "keys", "auth"),
    "Data and integrations": ("stores", "metrics", "integrations"),
    "Knowledge": ("knowledge", "verified", "files"),
}
#: These pages list no model. By the name of each one's URL.
INSIGHTS = {
    "overview": "Insights overview",
    "groups": "Questions that went badly",
    "queries": "Repeated queries",
    "mends": "Mends",
    "exam": "Exam items",
}


def _links(label: str, urls: dict[str, str]) -> dict[str, Any]:
    pages = [
        {"name": title, "object_name": slugify(title), "admin_url": url, "view_only": True}
        for title, url in urls.items()
    ]
    return {"name": label.capitalize(), "app_label": label, "app_url": pages[0]["admin_url"], "models": pages}


def _insights() -> dict[str, Any]:
    return _links("insights", {title: reverse(f"insights:{name}") for name, title in INSIGHTS.items()})


def _elsewhere(request: HttpRequest) -> dict[str, Any]:
    urls = {"The chat": "/", "The API's reference": "/api/docs"}
    if request.user.is_superuser:
        urls["Flower: workers and their tasks"] = settings.DESCANT_FLOWER_URL or FLOWER.url()
    return _links("elsewhere", urls)


class Site(admin.AdminSite):
    site_header = site_title = "Descant"
    index_title = "Overview"
    enable_nav_sidebar = False  # Lists need the width.

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        found = {app["app_label"]: app for app in super().get_app_list(request, app_label)}
        groups = [_insights()] if request.user.is_superuser and not app_label else []
        for name, labels in () if app_label else GROUPS.items():
            if parts := [found.pop(label) for label in labels if label in found]:
                models = [model for part in parts for model in part["models"]]
                groups.append(parts[0] | {"name": name, "models": models, "app_url": "#"})
        return [*groups, *found.values(), *([] if app_label else [_elsewhere(request)])]

    def get_log_entries(self, request: HttpRequest) -> Any:
        """The list of recent actions names rows, which a member who has been moved to a group may no longer see."""
        from workspace.tenants.logins import memberships  # This module is loaded before any model.

        entries = super().get_log_entries(request)
        is_confined = not request.user.is_superuser and memberships(request.user).exclude(group=None).exists()
        return entries.none() if is_confined else entries


class AdminConfig(apps.SimpleAdminConfig):
    default_site = f"{__name__}.Site"

    def ready(self) -> None:
        super().ready()
        if "SERVES_NO_PAGES" not in os.environ:
            admin.autodiscover()
