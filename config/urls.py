from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from agents.api.routes.downloads import Download
from agents.chat.web.passwords import AdminSignInForm
from config.http import openapi
from config.http.key_set import jwks
from config.http.probes import healthz, metrics, readyz
from config.ops.admin.view_as.page import view_as
from scheduler.stopping import stop_report

admin.autodiscover()  # A worker has not, and may still want a page's address.
admin.site.login_form = AdminSignInForm

urlpatterns = [
    path("api/v1/", include("agents.api.urls")),
    path("api/v1/", include("scheduler.views")),
    path("api/v1/", include("scheduler.alerts.views")),
    re_path(r"^d/(?P<token>[0-9a-f]{40})/(?P<name>[^/]*)$", Download.as_view(), name="download"),
    path("", include("agents.chat.web.pages")),
    path("stop/<token>", stop_report, name="stop-report"),
    path("admin", RedirectView.as_view(url="/admin/")),
    path("", include("agents.chat.web.passwords")),
    path("admin/tenants/member/<int:member_id>/view-as/", admin.site.admin_view(view_as), name="view-as"),
    path("admin/insights/", include("config.ops.admin.insights.urls")),
    path("admin/", admin.site.urls),
    path("api/openapi.json", openapi.schema),
    path("api/docs", openapi.docs),
    path(".well-known/jwks.json", jwks),
    path("healthz", healthz),
    path("readyz", readyz),
    path("metrics", metrics),
]

handler400 = "agents.api.base.bad_request"
handler404 = "agents.chat.web.pages.not_found"
handler500 = "agents.api.base.internal_error"
