"""Where this machine's servers listen. Each notes its URL in the home as it starts, for the other processes."""

from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings


@dataclass(frozen=True)
class Address:
    file_name: str
    usual_port: int

    def note(self, url: str) -> None:
        with suppress(OSError):  # It is only a convenience, and the home may be read-only.
            (settings.DESCANT_HOME / self.file_name).write_text(url)

    def url(self) -> str:
        noted = ""
        with suppress(OSError):
            noted = (settings.DESCANT_HOME / self.file_name).read_text()
        return noted or f"http://127.0.0.1:{self.usual_port}"


WEB = Address("web_url", 8000)
FLOWER = Address("flower_url", 5555)
