from functools import cache

from django.conf import settings

from agents.llm.client import Gateway


@cache
def gateway() -> Gateway:
    """The process's one gateway, as the settings describe it."""
    return Gateway(
        attempts=settings.DESCANT_MODEL_ATTEMPTS,
        caching=settings.DESCANT_PROMPT_CACHING,
        prices=settings.DESCANT_MODEL_PRICES,
    )
