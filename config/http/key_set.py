"""Publishes the keys by which a host verifies `Descant-Identity`."""

from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from workspace.keys import signing


@require_safe
@cache_control(public=True, max_age=signing.CACHE_SECONDS)
def jwks(request: HttpRequest) -> JsonResponse:
    return JsonResponse(signing.key_set())
