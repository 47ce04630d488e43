from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.urls import path

from config.ops.admin.insights import exam, findings, mends, trials


def _for_superusers(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @wraps(view)
    def checked(request: HttpRequest, **parts: Any) -> HttpResponse:
        if not request.user.is_superuser:
            raise PermissionDenied
        return view(request, **parts)

    return admin.site.admin_view(checked)


app_name = "insights"
urlpatterns = [
    path(route, _for_superusers(view), name=name)
    for route, view, name in (
        ("", findings.overview, "overview"),
        ("groups/", findings.groups, "groups"),
        ("groups/<int:cluster_id>/", findings.group, "group"),
        ("queries/", findings.queries, "queries"),
        ("runs/<uuid:run_id>/mend/<slug:kind>/", mends.new, "new_mend"),
        ("runs/<uuid:run_id>/exam-item/", exam.item, "exam_item"),
        ("mends/", mends.listing, "mends"),
        ("mends/<uuid:mend_id>/", mends.existing, "mend"),
        ("trials/<uuid:trial_id>/", trials.trial, "trial"),
        ("exam/", exam.listing, "exam"),
        ("exam/insights.yaml", exam.download, "exam_file"),
    )
]
