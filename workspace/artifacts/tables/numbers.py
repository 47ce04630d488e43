"""The numbers that a text may stand for."""

import re
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from workspace.artifacts.tables import cldr

_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]{1,2})?")
_SHAPE = re.compile(
    r"(?P<before>[^0-9]{0,12}?)(?P<digits>[0-9](?:[0-9.,' ]{0,60}[0-9])?|(?<![^\W0-9])\.[0-9]{1,40})"
    r"(?:[eE](?P<power>[+-][0-9]{1,2})|[.,:]-)?(?P<after>[^0-9]{0,12})"
)
#: What may stand around the digits, with # for them and ¤ for a unit, once spaces are gone.
_FORMS = re.compile(r"[-+]?¤?#|¤[-+]#|[-+]?#¤|¤?#-|#-¤|#¤-|¤?\(#\)|\(¤#\)|\(#¤\)|\(#\)¤")
_UNIT = re.compile(r"[^-+()\s]+")
#: An accounting format shows zero as a dash beside the currency.
_DASH = re.compile(r"(?<=[^\s-]) *-\??\??$|^- +(?=\S)")
_WHOLE = r"(?:0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{0}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}})"
_STYLES = {
    "point": (re.compile(_WHOLE.format(",") + r"?(?:\.[0-9]+)?"), str.maketrans("", "", ",' ")),
    "comma": (
        re.compile(r"(?!.*,.*,)" + _WHOLE.format(".") + r"(?:,[0-9]+)?"),
        str.maketrans(",", ".", ".' "),
    ),
}


class _Written(NamedTuple):
    sign: str
    digits: str
    power: int
    unit: str


def readings(text: str) -> dict[str, Decimal]:
    """By decimal mark. None for 007 or +4477009, which are codes."""
    if plain := _PLAIN.fullmatch(text):  # Most are, and this is far quicker.
        return dict.fromkeys(("point",) if plain[1] else _STYLES, Decimal(text))
    if not (written := _parse(text)):
        return {}
    sign, digits, power, _ = written
    return {
        style: Decimal(f"{sign}{digits.translate(marks)}e{power}")
        for style, (pattern, marks) in _STYLES.items()
        if pattern.fullmatch(digits)
    }


def unit_of(text: str) -> str:
    return written.unit if not _PLAIN.fullmatch(text) and (written := _parse(text)) else ""


def as_json(number: Decimal) -> int | str:
    """As a query's numbers are stored."""
    text = format(number, "f")
    text = text.rstrip("0").removesuffix(".") if "." in text else text
    return int(text) if "." not in text and number.copy_abs() <= 2**53 else text


def _parse(text: str) -> _Written | None:
    if not text.isascii():
        # Not all of NFKC, which would make 10² into 102.
        text = re.sub("[！-～\u202f\u2009]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
        text = text.replace("−", "-").replace("’", "'").replace("\u200e", "").replace("\u200f", "")
    if not (match := _SHAPE.fullmatch(text)):
        is_zero = len(text) < 24 and (unit := _DASH.sub("", text)) != text and _is_currency(unit, True, False)
        return _Written("", "0", 0, unit.rstrip(".")) if is_zero else None
    before, digits, after, power = match["before"], match["digits"], match["after"], int(match["power"] or 0)
    if not (before or after):
        return _Written("", digits, power, "")
    form = f"{_UNIT.sub('¤', before)}#{_UNIT.sub('¤', after)}".replace(" ", "")
    unit = "".join(_UNIT.findall(before + after))
    has_mark = "." in digits or "," in digits
    if not _FORMS.fullmatch(form) or (form == "+#" and not has_mark):
        return None
    if unit == "%":
        power -= 2
    elif unit and not _is_currency(unit, not before or " " in before, has_mark):
        return None
    return _Written("-" if "-" in form or "(" in form else "", digits, power, unit.rstrip("."))


def _is_currency(unit: str, apart: bool, has_mark: bool) -> bool:
    if re.fullmatch(r"[A-Z]{0,3}.", unit.upper()) and unicodedata.category(unit[-1]) == "Sc":
        return True
    # R12, CAD101 and `12 F` are likelier codes than amounts.
    is_clear = has_mark or (apart and not (unit.isascii() and len(unit) == 1))
    spellings = {unit, unit.lower()} if has_mark else {unit}
    return is_clear and len(unit) <= 5 and any(each.rstrip(".") in cldr.currencies() for each in spellings)
