from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from agents.api.routes.downloads import Download
from config.http import openapi
from config.http.key_set import jwks
from config.http.probes import healthz, metrics, readyz
from config.ops.admin.view_as.page import view_as

_BRANDED = {"extra_context": {"site_header": "Descant", "site_title": "Descant"}}

urlpatterns = [
    path("api/v1/", include("agents.api.urls")),
    path("api/v1/", include("scheduler.views")),
    re_path(r"^d/(?P<token>[0-9a-f]{40})/(?P<name>[^/]*)$", Download.as_view(), name="download"),
    path("", include("agents.chat.web.pages")),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("admin/password_reset/", auth.PasswordResetView.as_view(**_BRANDED), name="admin_password_reset"),
    path(
        "admin/password_reset/done/",
        auth.PasswordResetDoneView.as_view(**_BRANDED),
        name="password_reset_done",
    ),
    path(
        "admin/reset/<uidb64>/<token>/",
        auth.PasswordResetConfirmView.as_view(**_BRANDED),
        name="password_reset_confirm",
    ),
    path(
        "admin/reset/done/",
        auth.PasswordResetCompleteView.as_view(**_BRANDED),
        name="password_reset_complete",
    ),
    path("admin/tenants/member/<int:member_id>/view-as/", admin.site.admin_view(view_as), name="view-as"),
    path("admin/", admin.site.urls),
    path("api/openapi.json", openapi.schema),
    path("api/docs", openapi.docs),
    path(".well-known/jwks.json", jwks),
    path("healthz", healthz),
    path("readyz", readyz),
    path("metrics", metrics),
]

handler400 = "agents.api.base.bad_request"
handler404 = "agents.api.base.no_such_route"
handler500 = "agents.api.base.internal_error"
