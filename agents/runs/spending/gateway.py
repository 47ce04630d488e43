from functools import cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from agents.llm.client import Gateway


@cache
def gateway() -> Gateway:
    """The process's one gateway, as the settings describe it."""
    try:
        return Gateway(
            attempts=settings.DESCANT_MODEL_ATTEMPTS,
            caching=settings.DESCANT_PROMPT_CACHING,
            prices=settings.DESCANT_MODEL_PRICES,
            fallback=settings.DESCANT_FALLBACK_MODEL,
        )
    except ValueError as error:
        raise ImproperlyConfigured(f"DESCANT_MODEL_PRICES: {error}") from None
