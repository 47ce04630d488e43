"""The names that an operator gives to tenants, sources, groups and an exam's items."""

import re
from typing import Annotated

from pydantic import AfterValidator

SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def _slug(text: str) -> str:
    if not SLUG.fullmatch(text):
        raise ValueError("a name here has up to 64 letters, digits, `_`, `.` and `-`")
    return text


Slug = Annotated[str, AfterValidator(_slug)]
