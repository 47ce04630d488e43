from urllib.parse import urlsplit


def host_of(url: str) -> str:
    """Where a URL points, without its credentials."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or parts.path
        return f"{host}:{parts.port}" if parts.port else host
    except ValueError:
        return "a malformed URL"
