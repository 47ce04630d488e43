"""What an answer claims: its figures, and the values that each could honestly stand for."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from agents.harness.figures import cues
from agents.harness.figures.citations import Layout, Place
from agents.harness.figures.numbers import Number
from agents.harness.figures.quantities import before_plural, like_a_year, quantities_in

_RISEN_BY = re.compile(
    rf"(?:{cues.RISE}|\b(?:up|growth|profit))(?: by| of| um| de| del| un| met| на| o)? ?$", re.I
)
_NUMBERING = re.compile(
    r"#|no\.?|rank|position|step|(?:\w+[ _])?id|year|week|day|hour|month|quarter|version", re.I
)
_TOTAL_ROW = re.compile(r"[| ]*(?:grand )?(?:total|all|overall) *\|", re.I)
_STATES = re.compile(
    r"\b(?:have|has|had|are|were|was|is|only|just|found|got|closed|won|lost|exactly)\b:? $", re.I
)
_NOUN = re.compile(r" (?!(?:and|or|with|at|in|to|vs|had|has|was|is)\b)(?:[\w-]+ ){0,2}(?:\w\w+s|people)\b")
_POINTS_BACK = re.compile(r"\b(?:the|these|those|other|your|next|remaining|or|in|of|all|every|day) $", re.I)
_TALK = re.compile(
    r"-| (?:\w+ )?(?:thing|way|option|reason|caveat|note|point|step|takeaway|question|source|quer|result|pattern|observ"
    r"|finding|suggest|third|quarter|fifth|of\b|or\b|largest|biggest|best|most)",
    re.I,
)
_SAYS_IT_IS_CUT = re.compile(
    r"\b(?:first|show\w*|shown|list(?:ed|ing)|here are|cut(?: off)? at|capped at|limit\w*|stop\w* at|truncated \w+|cap of"
    r"|returned|these|sample of)(?: (?:of|to|at|is|only|the))* $",
    re.I,
)
_ROWS_SHOWN = re.compile(
    r"[- ]rows? (?:limit|cap)|(?: of(?: the)? [\d,.]+)?(?: \w+)? (?:are |were )?(?:shown|returned|listed)\b"
    r"| (?:is|isn't) not"
)


@dataclass(frozen=True)
class Claim:
    number: Number
    place: Place
    #: about, above, below or nothing.
    hedge: str
    #: As "up to" and "at least" do, its hedge lets the value itself be rounded.
    includes_itself: bool
    signs: tuple[int, ...]
    #: It is worded as the rows that came back, not as a total.
    admits_cut: bool
    #: It is worded as how many there are of something.
    counts: bool
    #: It is a year, if the results cover that year.
    maybe_year: bool
    #: It may be a threshold of the query or the end of a bucket, rather than a finding.
    maybe_bound: bool

    @property
    def factors(self) -> set[Decimal]:
        """What may turn it into a cell whose unit is unknown."""
        return {Decimal(1), Decimal(1).scaleb(self.number.percent), *self.number.factors}

    def intervals(self, factors: Collection[Decimal] = ()) -> Iterator[tuple[Decimal, Decimal]]:
        """The values that this figure is an honest way to write."""
        for value in self.number.readings:
            step = Decimal(1).scaleb(int(value.as_tuple().exponent))
            round_step = max(step, Decimal(1).scaleb(int(value.normalize().as_tuple().exponent)))
            below = above = step / 2
            if self.number.scaled:
                # "1 million" is no way to write 1,400,000.
                below = above = min(below, value / 8)
            if self.hedge == "about":
                fives = 5 if (value / round_step) % 10 == 5 and round_step > 1 else 1
                below = above = max(below, min(round_step * fives / 2, value / 10))
            elif self.hedge:
                reach = max(step, min(round_step, value / 4))
                beyond = below if self.includes_itself else Decimal(0)
                below, above = (beyond, reach) if self.hedge == "above" else (reach, beyond)
            elif value <= 1 and step == 1 and not self.number.percent:
                below = above = Decimal(0)
            for factor in factors or self.factors:
                low, high = (value - below) * factor, (value + above) * factor
                for sign in self.signs if value else (1,):
                    yield (low, high) if sign > 0 else (-high, -low)


def claims_in(text: str, *, has_decimal_comma: bool = False) -> Iterator[Claim]:
    layout = Layout(text)
    for number in quantities_in(text, has_decimal_comma=has_decimal_comma):
        place = layout.place(number.start)
        before, after = text[max(0, number.start - 40) : number.start], text[number.end : number.end + 40]
        if _is_label(text, number, place) or (number.spelled and not _is_count(text, number, place, before)):
            continue
        hedge, includes_itself = _hedge(before[-25:], after)
        stated = _STATES.search(before) or before.endswith((": ", "= ", " to ", " at "))
        # Only a first column with others beside it labels its rows.
        in_cell = place.column > 0 or (place.column == 0 and "|" not in place.line.header.strip("| "))
        counts = stated or in_cell or _NOUN.match(after)
        yield Claim(
            number,
            place,
            hedge,
            includes_itself,
            _signs(number, place, before, after),
            admits_cut=hedge == "above" or bool(_SAYS_IT_IS_CUT.search(before) or _ROWS_SHOWN.match(after)),
            counts=bool(counts),
            maybe_year=like_a_year(text, number)
            and (not counts or before.lower().endswith(("your ", "the ", "our "))),
            maybe_bound=number.in_range or hedge in ("above", "below"),
        )


def _hedge(before: str, after: str) -> tuple[str, bool]:
    if cues.ABOUT.search(before) or cues.OR_SO.match(after):
        return "about", True
    if cues.AT_LEAST.search(before) or cues.AT_MOST.search(before):
        return "above" if cues.AT_LEAST.search(before) else "below", True
    if cues.ABOVE.search(before) or cues.OR_MORE.match(after):
        return "above", False
    return "below" if cues.BELOW.search(before) else "", False


def _signs(number: Number, place: Place, before: str, after: str) -> tuple[int, ...]:
    if number.sign:
        return (-1,) if number.sign == "-" else (1,)
    if before.lower().endswith(("minus ", "negative ")):
        return (-1,)
    if _RISEN_BY.search(before):
        return (1,)
    # Accountants write a negative amount in brackets.
    bracketed = before.endswith("(") and after.startswith(")")
    near = place.sentence if len(place.sentence) < 400 else before + after
    return (
        (1, -1) if bracketed or _may_be_negative(near) or _may_be_negative(place.line.header[:400]) else (1,)
    )


@lru_cache(64)
def _may_be_negative(text: str) -> bool:
    return bool(cues.NEGATIVE.search(text))


def _is_label(text: str, number: Number, place: Place) -> bool:
    written, line = text[number.start : number.end], place.line
    if number.percent and number.readings == (100,) and place.column > 0 and _TOTAL_ROW.match(line.text):
        return True
    if not written.isdecimal() or before_plural(text, number):
        return False
    if place.column >= 0 and not line.is_header and _NUMBERING.fullmatch(place.title):
        return place.column == 0 or place.title.lower().endswith(("year", "id", "rank"))
    leads = not line.text[: number.start - line.start].strip(" -•#|")
    return like_a_year(text, number) and (line.is_header or (leads and text.startswith(":", number.end)))


def _is_count(text: str, number: Number, place: Place, before: str) -> bool:
    """Small numbers in words are mostly prose: "one of", "two things", "the three largest"."""
    if number.readings[0] > 10 or number.percent:
        return True
    if number.readings[0] == 1 or _TALK.match(text, number.end) or _POINTS_BACK.search(before):
        return False
    alone = "[r" in place.sentence and not re.search(r"(?<![\dr])\d", place.sentence)
    return alone or bool(place.ids and _STATES.search(before))
