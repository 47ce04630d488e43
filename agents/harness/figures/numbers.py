"""Finds numbers in text, and reads what each may mean."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from itertools import pairwise

from agents.harness.figures.cldr import UNSPACED, phrases_at, vocabulary

#: Sums and products of what is read here lose no digit.
EXACT = Context(prec=250)
_DIGITS = re.compile(
    r"(?P<digits>\d{1,3}(?:[ \xa0\u202f\u2009'’]\d{3}(?!\d)){1,12}(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?:[eE](?P<exponent>[+-]?\d{1,2})(?!\w))?"
)
#: The sign and currency in front of digits, as in `-$5`, `R$ 5` and `€-5`. Turkish has `%5`.
_FRONT = re.compile(
    rf"(?P<sign>[-−–+])?(?:(?P<currency>(?<![A-Za-z])[A-Z]{{1,2}}\$|(?<![^\W\d{UNSPACED}])[^\W\d{UNSPACED}]{{1,4}}\.?|[^\w\s])"
    r"(?P<space>[ \xa0])?)?(?P<inner>[-−])?\Z"
)
_SIGN = re.compile(r"(?P<sign>[-−–+])?(?P<currency>)(?P<inner>)\Z")
_LETTERS = {"k": 3, "m": 6, "mm": 6, "b": 9, "t": 12}
_SCALE_LETTER = re.compile(r"(?:mm|[kmbt])(?![a-z\d])|[ \xa0\u202f](?-i:[kKMB])(?![a-z\d-])", re.I)
_PERCENT = re.compile(
    r"[ \xa0\u202f]?(?:[%％٪]|(?:per ?cent|pct|percentage points?|pp|p\.p|prozentpunkte?n?|bps|basis points)\b)|个百分点",
    re.I,
)
_SEPARATORS = str.maketrans("٫٬．", ".,.")
_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{2,3}})*{0}\d{{3}}"
_POINT = re.compile(rf"(?:{_GROUPED.format(',')}|\d*)(?:\.\d+)?")
_COMMA = re.compile(rf"(?:{_GROUPED.format('[.]')}|\d+)(?:,\d+)?")
_RANGE = re.compile(r" ?[-–—~〜至到] ?| (?:to|and|bis|à|a|tot|до) ")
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
    #: The unit of time that follows it, such as `day`.
    time_unit: str = ""


@dataclass(frozen=True)
class _Written:
    """Digits, with what stands directly before and after them."""

    digits: re.Match[str]
    start: int
    end: int
    sign: str
    money: bool
    #: Of ten. More than one if its scale word has several meanings.
    powers: set[int]
    percent: int


def numbers_in(text: str, *, has_decimal_comma: bool = False) -> list[Number]:
    """Everything written in digits, whether or not it is a quantity."""
    text = text.translate(_SEPARATORS)
    written = [_written(text, match) for match in _DIGITS.finditer(text)]
    comma, point = has_decimal_comma or bool(_ONLY_COMMA.search(text)), bool(_ONLY_POINT.search(text))
    joined = [_are_range(text, left, right) for left, right in pairwise(written)]
    found: list[Number] = []
    for at, each in enumerate(written):
        opens, closes = at < len(joined) and joined[at], at > 0 and joined[at - 1]
        if not (readings := _readings(each.digits["digits"], comma, point)):
            found += _listed(each.digits)
            continue
        powers, percent = each.powers, each.percent
        if opens:
            # In "1.2-1.5k" and "10-15%", the unit is written once for both ends.
            percent = percent or written[at + 1].percent
            powers = powers | written[at + 1].powers if powers == {0} else powers
        units = (vocabulary().time_units.get(phrase) for phrase, _ in phrases_at(text, each.end))
        found.append(
            Number(
                each.start,
                each.end,
                tuple(value.scaleb(power, EXACT) for power in sorted(powers) for value in readings),
                sign=each.sign,
                percent=percent,
                money=each.money,
                scaled=powers != {0},
                in_range=opens or closes,
                time_unit=next(filter(None, units), ""),
            )
        )
    return found


def is_currency(sign: str) -> bool:
    return bool(sign) and (
        unicodedata.category(sign[-1]) == "Sc" or sign.rstrip(".") in vocabulary().currency_signs
    )


def _written(text: str, digits: re.Match[str]) -> _Written:
    start, sign, currency = _front(text, digits)
    powers, end = _scale(text, digits.end())
    percent = -2 if currency == "%" else 0
    if mark := _PERCENT.match(text, end):
        percent, end = -4 if mark[0].strip()[0] in "bB" else -2, mark.end()
    elif ends := [stop for phrase, stop in phrases_at(text, end) if phrase in vocabulary().percent]:
        percent, end = -2, ends[0]
    money = currency not in ("", "%") or _is_before_currency(text, end)
    exponent = int(digits["exponent"] or 0)
    return _Written(digits, start, end, sign, money, {power + exponent for power in powers}, percent)


def _front(text: str, digits: re.Match[str]) -> tuple[int, str, str]:
    """Where the number starts, its sign, and its currency."""
    window = text, max(0, digits.start() - 8), digits.start()
    front = _FRONT.search(*window)
    assert front
    sign, before = front["currency"] or "", text[front.start("currency") - 1 : front.start("currency")]
    # After another number it is that one's: "5 € 7", "5% 7". And "R2" is a name.
    is_own = not re.search(
        r"\d[ \xa0]?$", text[max(0, front.start("currency") - 2) : max(0, front.start("currency"))]
    )
    is_name = len(sign) == 1 and sign.isalpha() and len(digits[0]) < 3
    if not (
        is_own
        and not is_name
        and (is_currency(sign) or (sign == "%" and not front["space"] and not before.isalnum()))
    ):
        front = _SIGN.search(*window)
        assert front
    start, sign = front.start(), front["sign"] or front["inner"] or ""
    if front["sign"] and start and re.match(rf"[^\W{UNSPACED}]|[%)-]", text[start - 1]):
        start, sign = start + 1, front["inner"] or ""  # A hyphen.
    return start, "-" if sign in ("−", "–") else sign, front["currency"] or ""


def _scale(text: str, at: int) -> tuple[set[int], int]:
    for phrase, end in phrases_at(text, at):
        if powers := vocabulary().scales.get(phrase):
            # Spanish "mil" is a thousand, and Czech "mil." a million.
            return powers | vocabulary().scales.get(phrase + text[end : end + 1], set()), end
    if letter := _SCALE_LETTER.match(text, at):
        # German has T€ for a thousand euros.
        is_thousand = text.startswith("T€", letter.end() - 1)
        return {3 if is_thousand else _LETTERS[letter[0].strip().lower()]}, letter.end()
    return {0}, at


def _is_before_currency(text: str, at: int) -> bool:
    after = re.match(r"\.?[ \xa0\u202f]?([^\W\d]{2,4}\b|[^\w\s]|元|円|원)", text[at : at + 8])
    if after and (is_currency(after[1]) or after[1] in "元円원"):
        return True
    return any(phrase in vocabulary().currency_names for phrase, _ in phrases_at(text, at))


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
        power = {"million": 6, "billion": 9}.get(words[-1], 0) if words else 0
        value = Decimal((total + group) // 10**power).scaleb(power, EXACT)
        yield Number(
            *match.span(), (value,), percent=-2 * bool(match["percent"]), scaled=bool(power), spelled=True
        )


def _are_range(text: str, left: _Written, right: _Written) -> bool:
    return bool(_RANGE.fullmatch(text, left.end, right.start))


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
