from django.urls import include, path

from config.ops.views import healthz

urlpatterns = [
    path("api/v1/", include("agents.chat.urls")),
    path("healthz", healthz),
]

handler400 = "agents.chat.api.bad_request"
handler404 = "agents.chat.api.no_such_route"
handler500 = "agents.chat.api.internal_error"
