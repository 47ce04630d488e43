"""Reduces an English question to the words that carry its meaning.

Only words listed here are dropped or merged. Any other word stays, so a filter or a negation that nobody
foresaw makes two questions differ.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

_COURTESY = re.compile(
    r"\b(?:(?:can|could|may) (?:i|we) (?:please )?(?:get|see|have|know|ask|check)|(?:can|could|would|will) (?:you|someone)"
    r"|i (?:would|d) (?:like|love)(?: to (?:know|see|find out|check))?"
    r"|i (?:just )?(?:want|need)(?: to (?:know|see|find out|check))?"
    r"|i (?:am|m|was) (?:just )?(?:curious|wondering)(?: about)?|i wonder"
    r"|just (?:wondering|curious|checking)|let (?:me|us) know"
    r"|do (?:you|we) (?:happen to )?know|any idea"
    r"|quick (?:question|one|check)|out of (?:interest|curiosity)|remind me|for me"
    r"|(?:pull|look|bring) up|(?:find|work|figure) out|good (?:morning|afternoon|evening)|thank you"
    r"|(?:came|come|comes|coming) in|(?:took|take|taken|takes|taking) place|(?:stand|stands|standing|sit|sits|sitting) at"
    r"|(?:come|comes|came|add up|amount) to(?= (?:in|for|last|this)\b| *$)"
    r"|(?:carry|carried) out|^how (?:is|s|are)|^where (?:does|do|is)|(?:end|ended) up"
    r"|looks? like|looking like|on (?:our|the) books"
    r"|(?:across|in|for|throughout) (?:the|our) (?:whole |entire )?(?:portfolio|business|company|board))\b"
)
_ORDER = re.compile(
    r"(?:(?:please|hi|hey|hello|ok|kindly) )*(\w+) (?:the|a|an|all|our|every|this|that|these|those)\b"
)
_FILLERS = set(
    "a an the is are was were be been being do does did have has had having we our us you me it its there that this s re ve "
    "of in at on for with about what which please kindly hi hey hello thanks ok okay so tell give show share provide check "
    "display fetch get got gets gotten receive received see saw seen happen happened occur occurred recorded logged all "
    "exactly actually roughly approximately pls plz came come held stand".split()
)
#: Other words for these.
_MEANINGS = {
    "count": "how many, total number, total count, number, no of, num, #, tally, headcount, volume",
    "total": "in total, altogether, overall, in all, all told, all together, grand total, totals, combined, figure",
    "amount": "how much, sum, total amount, amount of money, how much money",
    "most": "highest, largest, biggest, greatest, top, maximum",
    "least": "fewest, lowest, smallest, bottom, minimum",
    "average": "on average, mean, avg",
    "by": "per, for each, in each, at each, from each, each, every, broken down by, split by, grouped by, breakdown by, "
    "breakdown, break down, broken down, split",
    "percent": "percentage, per cent, proportion, share of, %",
    "now": "right now, currently, current, at the moment, at present, presently, as of now, as of today, as things stand, "
    "at this moment, at this time, as it stands",
    "from": "via, through",
    "not": "never",
}
#: Words that a question may leave out, or add if some phrasing has the second.
OPTIONAL = {
    "total": {"total", "count", "amount"},
    "amount": {"amount", "total", "average"},
    "now": {"now"},
    "from": {"from"},
}


def plain(text: str) -> str:
    """Small letters and single spaces, with nothing lost that could matter."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    text = re.sub(r"n't\b", " not", text)
    return " ".join(re.findall(r"\w+|(?<=\s)-(?=\w)|[^\w\s'\"“”.,:;?!()\-–—]", text))


def meaning(text: str, synonyms: Mapping[str, Iterable[str]], ignored: Iterable[str]) -> list[str]:
    """`text` is plain. Its words come back in order."""
    own = ((other, word) for word, others in synonyms.items() for other in (word, *others))
    pattern, replacements = _replacements((*own, *((phrase, "") for phrase in ignored)))
    # A phrase that the entry gives a meaning is no courtesy there.
    text = _COURTESY.sub(lambda match: match[0] if _singular(match[0]) in replacements else " ", text)
    words = pattern.sub(lambda match: replacements[match[0]], _singular(text)).split()
    kept = [word for word in words if word not in _SINGULAR_FILLERS]
    # "The highest number of leads" is "the most leads".
    return [word for word in kept if word != "count"] if {"most", "least"} & {*kept} else kept


def without_courtesy(text: str) -> str:
    return " ".join(_COURTESY.sub(" ", text).split())


def ordered(text: str) -> str:
    """The verb of a plain text that is worded as an order, such as "please end the tenancies"."""
    order = _ORDER.match(without_courtesy(text))
    return order[1] if order else ""


def _singular(text: str) -> str:
    """Endings of verbs stay, since repairs that are open are not repairs that were opened."""
    return " ".join(
        re.sub(r"(?<=\w\w)ies$", "y", word)
        if word.endswith("ies")
        else re.sub(r"(?<=\w\w[^\Wsui])s$", "", word)
        for word in text.split()
    )


_SINGULAR_FILLERS = {_singular(word) for word in _FILLERS}


@lru_cache(1024)
def _replacements(own: tuple[tuple[str, str], ...]) -> tuple[re.Pattern[str], dict[str, str]]:
    usual = [(other, word) for word, others in _MEANINGS.items() for other in others.split(", ")]
    replacements = {
        _singular(plain(other)): _singular(plain(word)) for other, word in (*usual, *own) if plain(other)
    }
    longest_first = sorted(replacements, key=len, reverse=True)
    return re.compile(rf"(?<!\S)(?:{'|'.join(map(re.escape, longest_first))})(?!\S)"), replacements
