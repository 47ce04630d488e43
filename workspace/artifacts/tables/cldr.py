"""Currencies and the names of months, from Unicode's CLDR. Babel is loaded when a cell first calls for it."""

from collections import defaultdict
from functools import cache

#: Each takes about a megabyte, and CLDR has a thousand.
LOCALES = """
    en de fr es pt it nl sv da nb fi pl cs hu ro bg ru uk el tr id ms vi th ja zh ko ar he
    en_GB en_ZA en_KE en_PK es_PE de_AT
""".split()


@cache
def currencies() -> frozenset[str]:
    """Codes, signs and one-word names, such as SEK, kr and 円, without a final dot."""
    from babel import Locale

    locales = [Locale.parse(name) for name in LOCALES]
    signs = {sign for locale in locales for sign in locale.currency_symbols.values()}
    for locale in locales:
        plurals = locale._data["currency_names_plural"].values()  # Babel has no public way to list these.
        signs.update(name for forms in plurals for name in forms.values() if " " not in name)
    return frozenset(sign.strip("\u200e\u200f.") for sign in signs | set(locales[0].currencies)) - {""}


@cache
def months() -> dict[str, int]:
    """By name, in small letters and without a final dot. One that two languages use differently is left out."""
    from babel import Locale

    found = defaultdict(set)
    for locale in map(Locale.parse, LOCALES):
        for context in ("format", "stand-alone"):
            for width in ("wide", "abbreviated"):
                for number, name in locale.months[context][width].items():
                    found[name.casefold().rstrip(".")].add(number)
    return {name: min(numbers) for name, numbers in found.items() if len(numbers) == 1}
