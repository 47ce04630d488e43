"""Finds numbers in text, and reads what each may mean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import pairwise

#: Sums and products of what is read here lose no digit.
EXACT = Context(prec=250)
CURRENCY = r"(?:[$€£¥₹₩₽₺]|\b(?:USD|EUR|GBP|INR|CHF|JPY|CAD|AUD|BRL|SEK|Rs\.?))"
_SCALES = {
    3: "k thousand grand tsd mil mille 千",
    4: "万",
    5: "lakh lakhs lac",
    6: "m mm mn million millions millionen millones milhões millón mio",
    7: "cr crore crores",
    8: "亿 億",
    9: "b bn billion billions mrd milliard milliards milliarden",
    12: "t tn trillion",
}
_POWER = {word: power for power, words in _SCALES.items() for word in words.split()}
_LONG = "|".join(sorted((word for word in _POWER if len(word) > 1 and word != "mm"), key=len, reverse=True))
_NUMBER = re.compile(
    rf"(?P<sign>[-−–+])?(?P<currency>{CURRENCY}[ \xa0]?)?(?P<inner>[-−])?"
    r"(?P<digits>\d{1,3}(?:[ \xa0\u202f\u2009'’]\d{3}(?!\d)){1,12}(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?:e(?P<exponent>[+-]?\d{1,2})(?!\w))?"
    rf"(?P<scale>[ \xa0]?(?:{_LONG})\b|(?:mm|[kmbt])(?![a-z\d])|[ \xa0](?-i:[kKM])(?![\w-])|[千万亿億])?"
    r"(?P<percent>[ \xa0\u202f]?(?:[%％]|(?:per ?cent|pct|percentage points?|pp|prozent|por ciento|bps|basis points)\b))?",
    re.I,
)
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}"
_POINT = re.compile(rf"(?:{_GROUPED.format(',')}|\d*)(?:\.\d+)?")
_COMMA = re.compile(rf"(?:{_GROUPED.format('[.]')}|\d+)(?:,\d+)?")
_RANGE = re.compile(r" ?[-–—] ?| (?:to|and|bis|à|a) ")
_ONLY_COMMA = re.compile(r"\d,\d\d?(?!\d)|\d\.\d{3},\d")
_ONLY_POINT = re.compile(r"\d\.\d\d?(?![\d.])|\d,\d{3}")

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_WORDS = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * tens
    for tens, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)
}
_FACTORS = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
WORD = "(?:" + "|".join(sorted(_WORDS, key=len, reverse=True)) + r")\b"
_FACTOR = "(?:" + "|".join(_FACTORS) + r")\b"
_SPELLED = re.compile(
    rf"\b(?:{WORD}|(?<!half )a {_FACTOR})(?:[ -](?:{WORD}|{_FACTOR})|(?:(?<=hundred)|(?<=thousand)) and {WORD}){{0,12}}"
    r"(?P<percent> per ?cent\b)?",
    re.I,
)


@dataclass(frozen=True)
class Number:
    start: int
    end: int
    #: Without the sign. Each one's exponent is the precision at which it was written.
    readings: tuple[Decimal, ...]
    sign: str = ""
    #: The power of ten that turns a percentage into a ratio, or 0.
    percent: int = 0
    money: bool = False
    scaled: bool = False
    spelled: bool = False
    in_range: bool = False
    #: It may only be a label or a period, as in "top 5", so it is no amount of money.
    bare: bool = False
    #: For a duration: what turns it into each other unit of time.
    factors: tuple[Decimal, ...] = ()


def numbers_in(text: str) -> list[Number]:
    """Everything written in digits, whether or not it is a quantity."""
    matches = list(_NUMBER.finditer(text))
    comma, point = bool(_ONLY_COMMA.search(text)), bool(_ONLY_POINT.search(text))
    joined = [_are_range(text, left, right) for left, right in pairwise(matches)]
    found: list[Number] = []
    for at, match in enumerate(matches):
        opens, closes = at < len(joined) and joined[at], at > 0 and joined[at - 1]
        readings = _readings(match["digits"], comma, point)
        if not readings:
            found += _listed(match)
            continue
        start, sign = match.start(), match["sign"] or match["inner"] or ""
        if match["sign"] and start and (text[start - 1].isalnum() or text[start - 1] in "%-)"):
            start, sign = start + 1, match["inner"] or ""
        power = _power(match)
        values = [value.scaleb(power, EXACT) for value in readings]
        percent = match["percent"]
        if opens:
            # In "1.2-1.5k" and "10-15%", the unit is written once for both ends.
            percent = percent or matches[at + 1]["percent"]
            if not power and (shared := _power(matches[at + 1])):
                values += [value.scaleb(shared, EXACT) for value in readings]
        found.append(
            Number(
                start,
                match.end(),
                tuple(values),
                sign="-" if sign in ("−", "–") else sign,
                percent=0 if not percent else -4 if percent.strip()[0] in "bB" else -2,
                money=bool(match["currency"]),
                scaled=bool(power) or len(values) > len(readings),
                in_range=opens or closes,
            )
        )
    return found


def spelled_in(text: str) -> Iterator[Number]:
    for match in _SPELLED.finditer(text):
        total = group = 0
        words = re.findall("[a-z]+", match[0].casefold())
        for word in words:
            if word in _WORDS:
                group += _WORDS[word]
            elif (factor := _FACTORS.get(word, 0)) >= 1000:
                total, group = total + (group or 1) * factor, 0
            elif factor:
                group = (group or 1) * factor
        power = _POWER.get(words[-1], 0) if words and words[-1].endswith("illion") else 0
        value = Decimal((total + group) // 10**power).scaleb(power, EXACT)
        yield Number(
            *match.span(), (value,), percent=-2 * bool(match["percent"]), scaled=bool(power), spelled=True
        )


def _are_range(text: str, left: re.Match[str], right: re.Match[str]) -> bool:
    if left.end() == right.start():
        return right["sign"] in ("-", "–")
    return bool(_RANGE.fullmatch(text, left.end(), right.start()))


def _power(match: re.Match[str]) -> int:
    return _POWER.get((match["scale"] or "").strip().casefold(), 0) + int(match["exponent"] or 0)


def _readings(digits: str, comma: bool, point: bool) -> list[Decimal]:
    """`comma` and `point` say which decimal marks the text uses elsewhere, which settles "1.234"."""
    if digits.isdecimal():
        return [Decimal(digits)]
    digits = re.sub(r"[^\d.,]", "", digits)
    english = [Decimal(digits.replace(",", ""))] if _POINT.fullmatch(digits) else []
    european = [Decimal(digits.replace(".", "").replace(",", "."))] if _COMMA.fullmatch(digits) else []
    if english and european and not (comma if "," in digits else comma or not point):
        return english
    return english + european


def _listed(match: re.Match[str]) -> Iterator[Number]:
    """The items of "12,15,900". Several points make a version or an address, which is no quantity."""
    for item in re.finditer(r"[\d.]+", match["digits"]):
        if item[0].count(".") < 2:
            at = match.start("digits")
            yield Number(at + item.start(), at + item.end(), (Decimal(item[0]),))
