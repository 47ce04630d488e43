"""Which language a browser wants, and the catalogue that the widget loads for it."""

from dataclasses import asdict

from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_safe

from agents.languages.catalogues import catalogue_for, preferred

MOST_TAGS = 10
CACHE_SECONDS = 300


def locale_of(request: HttpRequest) -> str:
    """Browsers list their languages in the order of preference."""
    listed = request.headers.get("Accept-Language", "").split(",")[:MOST_TAGS]
    return preferred(each.partition(";")[0].strip() for each in listed)


@require_safe
def catalogue(request: HttpRequest, tag: str) -> JsonResponse:
    """For any origin, so that even one that is not allowed can be told so in its own language."""
    headers = {"Access-Control-Allow-Origin": "*", "Cache-Control": f"public, max-age={CACHE_SECONDS}"}
    return JsonResponse(asdict(catalogue_for(tag)), headers=headers)
