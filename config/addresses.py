"""Turns DATABASE_URL and REDIS_URL into settings. Embedded servers' URLs are known only after start-up."""

import os
import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

import environ
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

STARTTLS_PORTS = (25, 587, 2525, 2587)


def database(url: str, pool_size: int) -> dict[str, Any]:
    parsed = environ.Env.db_url_config(url or "postgresql:///", engine="django.db.backends.postgresql")
    # Left to itself, the pool would wait ever longer between tries, and so miss the end of a long outage.
    pool = {"min_size": 1, "max_size": pool_size, "timeout": 10, "reconnect_timeout": 0.25}
    options = {"connect_timeout": 5, "application_name": "descant", **parsed.get("OPTIONS", {}), "pool": pool}
    return {**parsed, "ENGINE": "workspace.db.backend", "OPTIONS": options}


def redis(url: str) -> str:
    """With TLS, in the one spelling that redis-py, Kombu and Celery all read, and verified unless it says not.

    Left alone, Celery would refuse a URL without `ssl_cert_reqs`, and Kombu would verify nothing.
    """
    if not url.startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    checks = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if checks not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In REDIS_URL, `ssl_cert_reqs` is `required`, `optional` or `none`.")
    return f"{address}?{urlencode(options | {'ssl_cert_reqs': checks}, safe='/')}"


def channel_layers(url: str, namespace: str) -> dict[str, Any]:
    # The pub/sub layer, because the core one drops events for a slow reader without a word.
    host = {"address": url, "socket_connect_timeout": 2}
    backend = "channels_redis.pubsub.RedisPubSubChannelLayer"
    return {"default": {"BACKEND": backend, "CONFIG": {"hosts": [host], "prefix": namespace}}}


def email(url: str) -> dict[str, Any]:
    if url and url.partition(":")[0] not in environ.Env.EMAIL_SCHEMES:
        raise ImproperlyConfigured("EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587.")
    found = environ.Env.email_url_config(url) if url else {}
    # django-environ reads `smtps` as STARTTLS. Everywhere else it means TLS from the first byte.
    if url.startswith("smtps:") and found["EMAIL_PORT"] not in STARTTLS_PORTS:
        found |= {"EMAIL_USE_TLS": False, "EMAIL_USE_SSL": True, "EMAIL_PORT": found["EMAIL_PORT"] or 465}
    return {**found, "EMAIL_TIMEOUT": 20}


def origins(written: list[str]) -> list[str]:
    """As browsers send them: in small letters, and without the scheme's usual port."""
    found = [text.strip().lower().rstrip("/") for text in written if text.strip()]
    for origin in found:
        if not re.fullmatch(r"https?://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?", origin):
            raise ImproperlyConfigured(
                f"DESCANT_ALLOWED_ORIGINS takes origins such as https://app.example.com, not {origin!r}."
            )
    return [origin.removesuffix(":443" if origin.startswith("https:") else ":80") for origin in found]


def use_database(url: str) -> None:
    """Call before the first query. Child processes inherit the address."""
    os.environ["DATABASE_URL"] = settings.DATABASE_URL = url
    settings.DATABASES["default"].update(database(url, settings.DESCANT_DATABASE_POOL))


def use_redis(url: str) -> None:
    os.environ["REDIS_URL"] = settings.REDIS_URL = url
    settings.CHANNEL_LAYERS = channel_layers(url, settings.DESCANT_NAMESPACE)
