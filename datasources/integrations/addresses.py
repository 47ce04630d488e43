"""The rule for URLs that a tenant supplies: public addresses only, unless the operator allows more."""

import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings

from datasources.integrations.errors import NotSent, Unreachable

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")


def checked_url(url: str) -> str:
    """Its form only. Raises ValueError, which never quotes it: a URL can be a secret."""
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = re.fullmatch(r"[!-\[\]-~]{1,2000}", url) and re.fullmatch(r"[\w.:-]+", parts.hostname or "")
        if plain and parts.scheme in ("http", "https") and parts.port != 0 and "@" not in parts.netloc:
            return url
    raise ValueError("expected an http or https URL in ASCII, with no spaces and no user name")


def refusal(scheme: str, host: str, address: str, allowed: Iterable[str]) -> str | None:
    """Why `host`, which resolved to `address`, may not be contacted."""
    ip = _unwrapped(ip_address(address))
    for entry in allowed:
        if entry.strip().lower().rstrip(".") == host.lower().rstrip("."):
            return None
        with suppress(ValueError):
            if ip in ip_network(entry.strip(), strict=False):
                return None
    if not ip.is_global or ip.is_multicast or (ip.version == 6 and ip not in _GLOBAL_UNICAST):
        return f"`{host}` is not a public address. The operator can allow it in DESCANT_PRIVATE_HOSTS."
    return None if scheme == "https" else f"The URL of `{host}` must start with https://."


def _unwrapped(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv6 address that stands for an IPv4 one is judged as that one."""
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


def permitted_addresses(scheme: str, host: str) -> list[str]:
    """Connect to these and not to the name, whose next look-up could give another answer."""
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise Unreachable(f"The host `{host}` was not found.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    reasons = {each: refusal(scheme, host, each, settings.DESCANT_PRIVATE_HOSTS) for each in addresses}
    if all(reasons.values()):
        raise NotSent(reasons[addresses[0]])
    return [address for address in addresses if not reasons[address]]
