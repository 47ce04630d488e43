"""A public link is a secret, so files' addresses stay out of logs and of what a model reads."""

import logging
import re

TOKEN = re.compile(r"/d/([0-9a-f]{40})/")
_LINK = re.compile(rf"!?\[((?:\\.|[^\\\[\]])*)\]\([^\s()]*{TOKEN.pattern}[^\s()]*\)")


def without_links(markdown: str) -> str:
    return _LINK.sub(r"\1", markdown)


class HideLinks(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        if isinstance(record.args, tuple):  # Django and uvicorn both pass a request's path as an argument.
            record.args = tuple(
                TOKEN.sub("/d/…/", each) if isinstance(each, str) else each for each in record.args
            )
        return True
