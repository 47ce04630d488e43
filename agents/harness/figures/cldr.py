"""How numbers, money and dates are written in many languages, from Unicode's CLDR as Babel has it.

An answer's language is not guessed. All of these are read at once, and a word that means different things in
two of them has both meanings.
"""

import pickle
import re
import subprocess
import sys
import threading
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from babel import Locale, dates, lists, numbers, units
from cachetools import cached

LOCALES = (
    "en ar bg bn ca cs da de el es et fa fi fr he hi hr hu id it ja ko lt lv ms nb nl pl pt ro ru sk sl sr sv th tr "
    "uk vi zh zh_Hant de_AT de_CH en_ZA pt_PT"
).split()
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
#: Scripts that put no space between a word and what follows it. Each of their characters counts as a word.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
#: The vowel signs of Indian scripts are no letters to `\w`.
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0963\u0981-\u09e3])+")
#: What business writes and CLDR doesn't list, by its power of ten.
_JARGON = {
    3: "grand tsd teur 千",
    5: "lakh lakhs lac",
    6: "mm mn 百万",
    7: "cr crore crores 千万",
    9: "bn",
    12: "tn",
}
#: Abbreviations in one language that are everyday words in another.
_EVERYDAY = {"bill", "bin", "bio", "des", "may", "mill", "set"}
#: One for each plural form.
_COUNTS = (1, 2, 5, 21, 1.5)


@dataclass(frozen=True)
class Vocabulary:
    """Words are in small letters, except where it says otherwise."""

    #: Each with its powers of ten. 0 is among them for a word that could as well mean something else.
    scales: dict[str, set[int]]
    percent: set[str]
    #: Codes and symbols, as they are written.
    currency_signs: set[str]
    currency_names: set[str]
    #: From 1. Abbreviations are as they are written, with any full stop.
    months: dict[str, int]
    short_months: dict[str, int]
    #: From 0 for Monday.
    weekdays: dict[str, int]
    #: To `second`, `minute`, `hour`, `day`, `week`, `month`, `quarter` or `year`.
    time_units: dict[str, str]
    #: "And", as it ends a list.
    conjunctions: set[str]


@cached({}, condition=threading.Condition())
def vocabulary() -> Vocabulary:
    """It takes a moment to load, so a worker does so before it takes work."""
    # In a process of its own: all these locales whole take 45 MB, which Python would never give back.
    words = subprocess.run([sys.executable, "-P", __file__], stdout=subprocess.PIPE, check=True).stdout
    return Vocabulary(**pickle.loads(words))


def _gathered() -> Vocabulary:
    locales = [Locale.parse(name) for name in LOCALES]
    tender = {
        code
        for territory in locales[0].territories
        for code in numbers.get_territory_currencies(str(territory))
    }
    months = _calendar_names(locales, "months", "wide")
    return Vocabulary(
        scales=_scales(locales),
        percent={word for each in locales for word in _unit_names("concentr-percent", "long", each)},
        currency_signs=tender
        | {sign for each in locales for code in tender if (sign := _sign_of(code, each))},
        currency_names={name for each in locales for name in _currency_names(each)},
        months={name.lower(): number for name, number in months.items()},
        short_months=_short_months(locales),
        weekdays={name.lower(): number for name, number in _calendar_names(locales, "days", "wide").items()},
        time_units={word: unit for each in reversed(locales) for word, unit in _time_units(each)},
        conjunctions={_without_digits(lists.format_list(["1", "2"], locale=each)) for each in locales} - {""},
    )


def phrases_at(text: str, at: int) -> Iterator[tuple[str, int]]:
    """The first few words from there on, in small letters and longest first, each with its end."""
    ends: list[int] = []
    start = at + (text[at : at + 1] in " \xa0\u202f")
    while len(ends) < 5 and (word := WORD.match(text, at + (text[at : at + 1] in " \xa0\u202f"))):
        ends.append(at := word.end())
    return ((" ".join(text[start:end].lower().split()), end) for end in reversed(ends))


def _without_digits(text: str) -> str:
    return " ".join(re.sub(r"\d[\d.,٫]*|['\u200e\u200f]", " ", text).lower().split())


def _scales(locales: list[Locale]) -> dict[str, set[int]]:
    found: dict[str, set[int]] = defaultdict(set)
    for locale in locales:
        for by_plural_form in locale.compact_decimal_formats.values():
            for size, pattern in (item for each in by_plural_form.values() for item in each.items()):
                word = _without_digits(pattern.pattern.replace("'.'", ".").partition(";")[0])
                # Single Latin letters differ too much: Turkish has B for a thousand.
                if "0" in pattern.pattern and (len(word) > 1 or re.fullmatch(f"[{UNSPACED}]", word)):
                    found[word].add(len(size) - pattern.pattern.partition(";")[0].count("0"))
                    found[word] |= {0} if word.isascii() and (len(word) == 2 or word in _EVERYDAY) else set()
    for word in [each for each in found if each.endswith(".")]:  # People leave out the stop.
        found.setdefault(word[:-1], found[word] | ({0} if word[:-1] in _EVERYDAY else set()))
    for power, words in _JARGON.items():
        for word in words.split():
            found[word] = found[word] - {0} | {power}
    return dict(found)


def _unit_names(unit: str, length: str, locale: Locale) -> set[str]:
    written = (units.format_unit(count, unit, length, locale=locale) for count in _COUNTS)  # type: ignore[arg-type]
    return {word for each in written if (word := _without_digits(each).strip(".")) and WORD.match(word)}


def _time_units(locale: Locale) -> Iterator[tuple[str, str]]:
    for unit in (*SECONDS, "month", "quarter", "year"):
        words = _unit_names(f"duration-{unit}", "long", locale)
        words |= {each for each in _unit_names(f"duration-{unit}", "short", locale) if len(each) > 2}
        if unit != "quarter":
            # "Vor 5 Tagen" has a form that "5 Tage" lacks.
            ago = timedelta(seconds=-5 * SECONDS.get(unit, 86_400 * (31 if unit == "month" else 366)))
            said = dates.format_timedelta(ago, unit, 99, True, locale=locale).lower().split()  # type: ignore[arg-type]
            words |= {each for each in said if len(each) > 3 and any(each.startswith(word) for word in words)}
        yield from ((word, unit) for word in words)


def _sign_of(code: str, locale: Locale) -> str:
    """Those of letters. Unicode itself knows the others."""
    sign = str(locale.currency_symbols.get(code, "")).rstrip(".")
    return sign if sign.isalpha() and not any(unicodedata.category(each) == "Sc" for each in sign) else ""


def _currency_names(locale: Locale) -> Iterator[str]:
    for code in ("EUR", "USD", "GBP", "JPY", "CHF"):
        yield from (numbers.get_currency_name(code, count, locale).lower() for count in (1, 5))


def _calendar_names(locales: list[Locale], kind: str, width: str) -> dict[str, int]:
    return {
        name: number
        for locale in reversed(locales)
        for context in ("format", "stand-alone")
        for number, name in getattr(locale, kind)[context][width].items()
        if not re.search(r"\d", name)
    }


def _short_months(locales: list[Locale]) -> dict[str, int]:
    """One in small letters and without a stop, such as Czech `pro`, counts only if several languages begin so."""
    whole = (each.months["format"]["wide"].items() for each in locales)
    beginnings = Counter((name[:3].lower(), number) for each in whole for number, name in each)
    return {
        name: number
        for name, number in _calendar_names(locales, "months", "abbreviated").items()
        if len(name) > 2
        and name not in _EVERYDAY
        and (not name.isascii() or name.endswith(".") or beginnings[name[:3].lower(), number] > 1)
    } | {"Sept": 9}


if __name__ == "__main__":
    pickle.dump(vars(_gathered()), sys.stdout.buffer)
