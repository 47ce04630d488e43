"""Tells quantities from the digits of dates, names, ids and numbering, in answers and in cells alike."""

import re
from collections.abc import Iterable

from agents.harness.figures.cldr import UNSPACED, vocabulary
from agents.harness.figures.compounds import compounds_in
from agents.harness.figures.dates import DAY, MONTH, WEEKDAY, YEAR, tagged
from agents.harness.figures.numbers import WORD, Number, is_currency, numbers_in, spelled_in

BLANK = "\x01"
PLURAL = (
    r"(?: (?:new|open|active|more|unique|total|[a-z]{1,12}-[a-z]{1,12}|paying|qualified))?"
    r" (?!(?:\w*(?:ss|us|is)|was|has|as|vs|its|does|shows"
    r"|leads (?:with|the|at)|stands|remains|looks|holds|needs|says|covers|comes|ranks|includes|costs|starts|ends|sits"
    r"|accounts for|follows|beats|brings|gives|takes|requires|states|allows|lists)\b)(?-i:[a-z]{2,30}s|[A-Z]{2,5}s|people)\b"
)
#: In "in March 25 leads came", the number belongs to the noun.
_COUNTS_NOTHING = rf"(?!{PLURAL})"
_PERIOD = r"(?:(?:business|working|calendar|full|complete) )?(?:minute|hour|day|week|month|quarter|year)"
#: Between the two days of a range: a dash, or one short word other than "on".
_ON = "on|by|in|at|am|le|el|il|em|op|den|vs"
_UNTIL = rf"\.?(?: ?[-–—] ?| (?!(?:{_ON}) )[^\W\d]{{1,7}} (?:the |zum |al? |el )?)(?:{WEEKDAY},? )?"
_SOME = rf"(?:\d{{1,3}}|{WORD}(?:-{WORD})?)"
_NOT_QUANTITIES = re.compile(
    "|".join(
        [
            rf"(?<![^\W{UNSPACED}])(?<![.,])(?:"
            + "|".join(
                [
                    r"(?:https?://|www\.)[^\s<>)\]|]+",
                    r"[\w+-][\w.+-]{0,63}@[\w.-]+",
                    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}",
                    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?(?!\d)",
                    r"\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d\b|\d\d?/\d\d?/\d\d\b|(?:0[1-9]|1[0-2])/20\d\d\b",
                    r"(?<=\bon )\d\d?/\d\d?\b|24/7|(?:0[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])\.(?=[ ,)–-])(?! [A-Z])",
                    rf"(?:19|20)\d\d[-/–](?:[QHW]\d\d?|(?:20)?\d\d)\b{_COUNTS_NOTHING}",
                    r"[012]?\d:[0-5]\d(?::[0-5]\d)?(?:[+-]\d\d:\d\d)?|1?\d ?[ap]\.?m\b|(?:UTC|GMT) ?[+−-]\d\d?(?::\d\d)?",
                    r"1?\d(?: ?[-–] ?| and | to )1?\d ?[ap]\.?m\b|\d\d? (?:o'clock|Uhr)",
                    rf"(?:{WEEKDAY}|[a-z]{{3,6}}days|weekday|every (?:day|morning|evening|night)) at 1?\d"
                    r"(?=[,.;:!?)](?!\d)| *$)",
                    rf"{DAY}(?:{_UNTIL}{DAY})?\.?[ -](?:of |de )?{MONTH}(?:\.?[ ,-]{{1,2}}(?:de )?{YEAR})?",
                    rf"(?<=\bon ){MONTH}\.? {DAY}(?:,? {YEAR})?",
                    rf"{MONTH}\.? {DAY}(?:(?: ?[-–] ?| (?:to|and|through|until) )(?:{WEEKDAY},? )?{DAY})?"
                    rf"(?:,? {YEAR}|{_COUNTS_NOTHING})",
                    rf"(?:{MONTH}\.?|[QHT][1-4]|FY)[ -](?:of |de )?(?:{YEAR}|['’]\d\d\b)",
                    r"\d+(?:st|nd|rd|th|er|e|º|ª)\b|(?:19|20)\d0s\b",
                    rf"(?:last|past|next|previous|prior|trailing|rolling|coming|preceding|first|following|same"
                    rf"|these|those) {_SOME}(?: ?[-–] ?\d+)? {_PERIOD}s?\b",
                    rf"(?<=\bthe ){_SOME} {_PERIOD}s (?=to|ending|ended|before|after|since|from|through|up to)",
                    rf"{_SOME}-{_PERIOD}\b|[1-4]\. (?=Quartal|kwarta|kvartal)",
                    rf"(?:top|bottom)[ -]{_SOME}(?!\w|[.,]\d)|(?:last|past|next|prior) \d{{1,3}} ?(?:[hdw]|mo)\b",
                    rf"(?:first|last|latest) (?!\d{{3}}){_SOME}(?![\w%]|[.,]\d)",
                    r"\d (?:things|ways|options|reasons|caveats|takeaways|ideas|suggestions|queries)\b",
                    r"page \d+ of \d+\b|(?<=\bat )\d\d?h\d\d\b",
                    rf"(?:from|to|since|until|by|due|week of) (?:1[0-2]|0?[1-9])/{DAY}{_COUNTS_NOTHING}",
                    r"per (?:1,?000|100|10,?000|100,?000)\b",
                    r"\+\d{1,3}(?:[ -]\(?\d{2,4}\)?){3,4}\b|\(\d{3}\) \d{3}-\d{4}|\d{3}-\d{3}-\d{4}|\d+(?:\.\d{1,2}){2,}\b",
                    r"(?<!this )(?<!last )(?<!per )(?<!\ba )(?<!average )"
                    r"(?:order|invoice|ticket|id|sku|step|tier|level|phase|version|week|day|page|section|chapter|clause"
                    r"|article|room|suite|floor|no\.|rank|row|option|part|item|sprint|zip|hour|quarter|iso|soc|http|error"
                    r"|status|code|python|postgres(?:ql)?|ios|android|windows|iphone|fortune|s&p)"
                    rf" \d+(?:\.\d+)*(?![\w%]|[.,]\d){_COUNTS_NOTHING}",
                    r"(?:microsoft|office|dynamics) 365\b|id: \d+\b|(?<=# )20\d\d results\b",
                    rf"#\d+(?![\w%]|[.,]\d){_COUNTS_NOTHING}",
                    # A name: letters joined to digits.
                    r"(?!x\d+\b)(?P<letters>[a-z][a-z_]{0,40}"
                    r"|(?-i:[A-Z][A-Za-z]{0,20})-|[a-z]{1,20}-(?=\d+(?![\d.,]* ?%)))"
                    r"\d[a-z\d_]*(?:[-./][a-z_]*\d[a-z\d_]*)*",
                    r"(?!\d+e\d\d?\b|\d+[hm]\d+[ms]?\b|\d+k-)\d+[a-z]{1,9}\d[a-z\d]*|2fa\b|3d\b|[45](?-i:G)\b",
                    r"(?<!\d[ \xa0\u202f\u2009'’])0\d{2,}\b",
                ]
            )
            + ")",
            # The scale of a rating.
            r"(?:(?<=\d[.,]\d)|(?<=\d[.,]\d\d))(?: out of | ?/ ?)(?:5|10|100)(?![\w%]|[.,]\d)",
            r"\]\([^\s)]{1,2000}\)|\[\^\w{1,9}\]|&#\d+;",
            r"(?<![\d.,])(?:\d{4} ?[年년]|\d\d? ?[月월]"
            r"(?: ?\d\d?(?: ?[日号일]? ?(?:[-–~〜至到]|から|부터) ?\d\d?)? ?[日号일])?)|第 ?\d+",
            r"^[ \t>#]{0,12}\(?\d\d?[.)](?= +\S)|(?<=[:;,] )\(\d\)(?= [a-z])|^#{1,6} \d\.\d(?= (?-i:[A-Z]))",
        ]
    ),
    re.I | re.M,
)
_DAY_AND_MONTH = re.compile(
    rf"(?<=\d{{4}})-\d\d(?:-\d\d(?:[T ]\d\d:[\d:.+Z-]+)?)?(?!\d)"
    rf"|\b{DAY}\.? (?:of )?{MONTH}|\b{MONTH}\.? {DAY}{_COUNTS_NOTHING}",
    re.I,
)
_NUMBERED = re.compile(
    rf"(?<!\w)(?<!this )(?<!last )(?<!per )(?<!\ba )(?<!letzte )(?!weeks? |quarters? )([^\W\d]{{2,20}})[ \xa0]"
    rf"([1-5]?\d(?:[-–/][1-5]?\d)?)(?![\w%]|[.,]\d| ?%| [A-ZÄÖÜ]){_COUNTS_NOTHING}"
)
_MARKUP = re.compile(r"[*`\\]|(?<![^\W_])_+|(?<!_)_+(?![^\W_])")
_YEAR_AFTER = re.compile(
    r"(?<!brought )(?<!resulted )(?<!pulled )(?<!took )\b(?:in|since|during|until|through|throughout|year|fiscal|calendar"
    r"|early|late|mid|spring|summer|autumn|fall|winter|before|after)[ -]$",
    re.I,
)
_LIKELY_YEAR_AFTER = re.compile(
    r"(?<!total )(?<!count )\b(?:of|for|from|vs\.?|versus|than|between|over|on|de) $", re.I
)
_MOVED_TO = re.compile(r"\b(?:rose|grew|fell|dropped|up|down|increased|decreased|went|out) \w+ $", re.I)
_YEARS = re.compile(rf"{YEAR}(?:,| and| to| or| vs\.?| versus| ?[-–]) ?$")
_YEAR_BEFORE = re.compile(
    r"['’]s\b| (?:revenue|budget|target|cohort|plan|forecast|total(?! \w+s\b)|pipeline|data|report|policy|summary|review"
    r"|overview|handbook|campaign|season|so far|to date|ytd|highlights|trends|totals|goals|targets|metrics"
    r"|[a-z]{2,30}s (?:were|totall?ed|came to|reached|rose|grew|fell|hit)(?: to| by)? [$€£]?\d\w*"
    r"|was|saw|is|had|closed (?:at|with)|ended|figures|numbers)\b",
    re.I,
)
_PLURAL = re.compile(PLURAL)


def unmarked(text: str) -> tuple[str, list[int]]:
    """Without emphasis and code marks, so that they hide nothing; and where each character was."""
    gone = {at for match in _MARKUP.finditer(text) for at in range(*match.span())}
    kept = [at for at in range(len(text)) if at not in gone]
    return "".join(text[at] for at in kept), kept


def without_days(text: str) -> str:
    """Of a date, only the year is left."""
    return _blanked(text, (match.span() for match in _DAY_AND_MONTH.finditer(tagged(text))))


def only_quantities(text: str) -> str:
    """The same length, with every date, name and id blanked out."""
    found = _NOT_QUANTITIES.finditer(tagged(text))
    rest = _blanked(text, (match.span() for match in found if not _is_money(match)))
    return _blanked(
        rest, (match.span(2) for match in _NUMBERED.finditer(rest) if _numbers_a_period(match[1]))
    )


def quantities_in(text: str, *, has_decimal_comma: bool = False) -> list[Number]:
    compounds = list(compounds_in(rest := only_quantities(text)))
    rest = _blanked(rest, ((each.start, each.end) for each in compounds))
    found = [*compounds, *numbers_in(rest, has_decimal_comma=has_decimal_comma), *spelled_in(rest)]
    found.sort(key=lambda number: number.start)
    return [number for number in found if not (like_a_year(text, number) and _is_year(text, number))]


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    letters = list(text)
    for start, end in spans:
        letters[start:end] = BLANK * (end - start)
    return "".join(letters)


def _is_money(name: re.Match[str]) -> bool:
    """ "R9876" is an amount in rand, but "R2" is a name."""
    letters = name["letters"] or ""
    digits = re.match(r"[\d.,]+(?=[kKmM]?\b)", name.string[name.start() + len(letters) :][:40])
    return bool(is_currency(letters) and digits and len(digits[0]) > 2 * (len(letters) == 1))


def _numbers_a_period(word: str) -> bool:
    """As in "Woche 52", "Kalenderwoche 52" and "KW 52"."""
    endings = (word.lower()[at:] for at in range(max(1, len(word) - 4)))
    return word in ("KW", "CW") or any(
        vocabulary().time_units.get(each) in ("week", "quarter") for each in endings
    )


def like_a_year(text: str, number: Number) -> bool:
    written = text[number.start : number.end]
    return len(written) == 4 and written.isdecimal() and 1950 <= int(written) < 2100


def before_plural(text: str, number: Number) -> bool:
    return bool(_PLURAL.match(text, number.end))


def _is_year(text: str, number: Number) -> bool:
    before = text[max(0, number.start - 30) : number.start]
    if _YEAR_AFTER.search(before) or _YEAR_BEFORE.match(text, number.end):
        return True
    if before_plural(text, number):
        return False
    if earlier := _YEARS.search(before):
        return abs(int(earlier[0][:4]) - number.readings[0]) <= 10
    return bool(_LIKELY_YEAR_AFTER.search(before)) and not _MOVED_TO.search(before)
