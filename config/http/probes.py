"""What an orchestrator and Prometheus ask."""

import hmac

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect, JsonResponse
from django.middleware.common import CommonMiddleware
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from agents.api.base import bearer_token
from agents.models import Run
from agents.runs.durability import refusals
from config.http.telemetry import Figures
from workspace.runtime import cache


class HostCheck(CommonMiddleware):
    """Refuses unknown hosts, except to probes. Those come straight to a process's IP address, and use no host."""

    def process_request(self, request: HttpRequest) -> HttpResponsePermanentRedirect | None:
        return (
            None if request.path in ("/healthz", "/readyz", "/metrics") else super().process_request(request)
        )


async def healthz(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> JsonResponse:
    """Without Redis it is still ready, since it takes messages and serves history."""
    up = {"postgres": True, "redis": bool(cache.attempt(lambda redis: redis.ping()))}
    try:
        Run.objects.exists()
        up["postgres"] = not refusals.any_within()
    except DatabaseError:
        up["postgres"] = False
    status = "ok" if all(up.values()) else "degraded" if up["postgres"] else "down"
    return JsonResponse({"status": status, **up}, status=200 if up["postgres"] else 503)


def metrics(request: HttpRequest) -> HttpResponse:
    given, wanted = bearer_token(request.headers.get("Authorization", "")), settings.DESCANT_METRICS_TOKEN
    if not (wanted and hmac.compare_digest(given.encode(errors="replace"), wanted.encode())):
        error = {"code": "unauthenticated", "message": "Send DESCANT_METRICS_TOKEN as a bearer token."}
        return JsonResponse({"error": error}, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(Figures()), content_type=CONTENT_TYPE_LATEST)
