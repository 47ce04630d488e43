"""The numbers that a text may stand for."""

import re
import unicodedata
from decimal import Decimal

_SHAPE = re.compile(
    r"(?P<open>\()?(?P<minus>-)?(?:(?P<before>[$€£¥₹]) ?)?(?P<inner>-)?"
    r"(?P<digits>[0-9][0-9.,' ]{0,60}?|\.[0-9]{1,40})(?:[eE](?P<power>[+-][0-9]{1,2}))?"
    r"(?: ?(?P<after>[$€£¥₹%]))?(?P<trailing>-)?(?(open)\))"
)
_WHOLE = r"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{0}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
_STYLES = {
    "point": (re.compile(_WHOLE.format(",") + r"?(?:\.[0-9]+)?"), str.maketrans("", "", ",' ")),
    "comma": (
        re.compile(r"(?!.*,.*,)" + _WHOLE.format(".") + r"(?:,[0-9]+)?"),
        str.maketrans(",", ".", ".' "),
    ),
}


def readings(text: str) -> dict[str, Decimal]:
    """By decimal mark. None for 007 or +4477009, which are codes."""
    if not (match := _shape(text)):
        return {}
    signs = sum(bool(match[name]) for name in ("open", "minus", "inner", "trailing"))
    power = int(match["power"] or 0) - 2 * (match["after"] == "%")
    return {
        style: Decimal(f"{'-' * signs}{match['digits'].translate(plain)}e{power}")
        for style, (pattern, plain) in _STYLES.items()
        if signs < 2 and pattern.fullmatch(match["digits"])
    }


def unit_of(text: str) -> str:
    return (match["before"] or match["after"] or "") if (match := _shape(text)) else ""


def as_json(number: Decimal) -> int | str:
    """As a query's numbers are stored."""
    text = format(number, "f")
    text = text.rstrip("0").removesuffix(".") if "." in text else text
    return int(text) if "." not in text and number.copy_abs() <= 2**53 else text


def _shape(text: str) -> re.Match[str] | None:
    if not text.isascii():
        # Not all of NFKC, which would make 10² into 102.
        text = re.sub("[！-～\u202f\u2009]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        text = text.replace("−", "-").replace("’", "'")
    return _SHAPE.fullmatch(text)
