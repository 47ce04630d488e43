"""Takes a database URL as an application's own settings have it."""

import ssl
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from datasources.stores.kinds import kind_of
from datasources.stores.policy import PolicyError

_FORM = "this is not a MySQL URL: mysql://USER:PASSWORD@HOST/DATABASE"
_MODES = ("DISABLED", "PREFERRED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
#: Other clients' words for those.
_MODE_SPELLINGS = {
    **dict.fromkeys(("DISABLE", "FALSE", "0"), "DISABLED"),
    **dict.fromkeys(("REQUIRE", "TRUST", "ACCEPT_INVALID_CERTS"), "REQUIRED"),
    **dict.fromkeys(("VERIFY_FULL", "STRICT", "TRUE", "1"), "VERIFY_IDENTITY"),
}
# Options are compared in lower case, without `-` and `_`.
_MODE_OPTIONS = ("sslmode", "sslaccept", "ssl", "tls", "usessl")
_OWN_OPTIONS = ("sslca", "sslcert", "sslkey", "socket", "unixsocket", "user", "password")
#: Rails', Prisma's and JDBC's own, which say nothing about the server.
_CLIENTS_OWN = frozenset(
    """charset encoding collation characterencoding useunicode pool reconnect timeout connectionlimit pooltimeout
    connecttimeout sockettimeout servertimezone timezone parsetime loc allowpublickeyretrieval serverversion
    autoreconnect zerodatetimebehavior connmaxage""".split()
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    database: str
    user: str
    password: str = field(repr=False)
    socket: str | None
    mode: str
    #: Paths of the authority's certificate, and of the client's certificate and key.
    files: tuple[str | None, str | None, str | None]

    @property
    def server(self) -> str:
        return self.socket or f"{self.host}:{self.port}"

    @cached_property
    def tls(self) -> dict[str, Any]:
        """PyMySQL's arguments. Raises OSError for a file that can't be used."""
        if self.mode in ("DISABLED", "PREFERRED"):
            return {"ssl_disabled": self.mode == "DISABLED"}
        authority, certificate, key = self.files
        context = ssl.create_default_context(cafile=authority)
        # The certificates that MySQL makes for itself lack extensions that Python 3.13 asks for.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.check_hostname = self.mode == "VERIFY_IDENTITY"
        context.verify_mode = ssl.CERT_NONE if self.mode == "REQUIRED" else ssl.CERT_REQUIRED
        if certificate:
            context.load_cert_chain(certificate, key)
        return {"ssl": context}


def address_in(url: str) -> Address:
    """Raises a PolicyError that quotes nothing of the password."""
    try:
        parts = urlsplit(url.removeprefix("jdbc:"))
        port = parts.port or 3306
    except ValueError:
        raise PolicyError(f"{_FORM}. Percent-encode any of / ? # @ in the password", "url") from None
    database = unquote(parts.path.strip("/"))
    if kind_of(url) != "mysql" or not database or "@" in parts.path + parts.fragment:
        raise PolicyError(_FORM, "url")
    options = _options(parts.query)
    files = options.get("sslca"), options.get("sslcert"), options.get("sslkey")
    usual_mode = "VERIFY_CA" if files[0] else "REQUIRED" if files[1] else "PREFERRED"
    mode = (
        next((options[name] for name in _MODE_OPTIONS if name in options), usual_mode)
        .upper()
        .replace("-", "_")
    )
    if (mode := _MODE_SPELLINGS.get(mode, mode)) not in _MODES:
        raise PolicyError(f"`ssl-mode` is one of {', '.join(_MODES)}", "url")
    return Address(
        host=parts.hostname or "localhost",
        port=port,
        database=database,
        user=unquote(parts.username or "") or options.get("user", ""),
        password=unquote(parts.password or "") or options.get("password", ""),
        socket=options.get("socket") or options.get("unixsocket"),
        mode=usual_mode if mode == "PREFERRED" else mode,
        files=files,
    )


def _options(query: str) -> dict[str, str]:
    """One that nobody is known to use is refused: it could be a misspelt `ssl-mode`."""
    options = {}
    for written, value in parse_qsl(query, keep_blank_values=True):
        name = written.lower().replace("-", "").replace("_", "")
        if name not in (*_MODE_OPTIONS, *_OWN_OPTIONS, *_CLIENTS_OWN):
            shown = f" `{written}`" if name.isidentifier() else " like that"
            raise PolicyError(f"MySQL has no connection option{shown}. Correct it, or remove it", "url")
        options[name] = value
    return options
