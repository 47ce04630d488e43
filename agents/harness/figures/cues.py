"""The small words that hedge a figure, give it a direction, or set it against another. CLDR has none of them.

A word that is missing here makes a check weaker, or in the case of a hedge asks for the exact value.
"""

import re

from agents.harness.figures.cldr import UNSPACED

_START, _END = rf"(?<![^\W{UNSPACED}])", rf"(?![^\W{UNSPACED}])"


def _any_of(words: str, anywhere: str = "") -> str:
    """Commas separate them, and `*` is any ending. Those in `anywhere` need not be whole words."""
    whole = "|".join(each.strip().replace("*", r"\w*") for each in words.split(","))
    return rf"(?:{_START}(?:{whole}){_END}" + (f"|{'|'.join(anywhere.split())})" if anywhere else ")")


def _before(words: str, anywhere: str = "") -> re.Pattern[str]:
    return re.compile(rf"{_any_of(words, anywhere)} ?$", re.I)


ABOUT = _before(
    r"""about, around, roughly, approx*\.?, nearly, almost, some, close to, circa, ca\., c\., near, estimated, rund, etwa,
    knapp, gut, fast, ungefähr, environ, près de, presque, quelque, unos, unas, cerca de, alrededor de, casi, quase,
    aproximadamente, quasi, ongeveer, bijna, zo'n, ruim, cirka, ungefär, nästan, drygt, około, ok\., prawie, blisko,
    niemal, около, примерно, почти, порядка, yaklaşık, sekitar, حوالي, نحو, लगभग""",
    "[~≈约約近약] およそ ほぼ",
)
ABOVE = _before(
    """over, above, (?:more|greater|higher|longer|older) than, exceed*, upwards of, north of, past, über, mehr als, plus de,
    más de, mais de, oltre, più di, meer dan, över, mer än, ponad, более, свыше""",
    r"(?<=[^\n])> 超过 逾",
)
BELOW = _before(
    """under, below, (?:less|fewer|lower) than, within, shy of, unter, weniger als, moins de, menos de, meno di, minder dan,
    poniżej, менее""",
    "< 不到 不足",
)
AT_LEAST = _before(
    "at least, mindestens, au moins, al menos, pelo menos, almeno, minstens, не менее", ">= ≥ 至少 少なくとも"
)
AT_MOST = _before("up to, at most, bis zu, höchstens, jusqu['’]à, hasta, até, fino a", "<= ≤ 最多")
OR_SO = re.compile(r" or so|-ish|.?(?:左右|前後|ほど|程度)")
OR_MORE = re.compile(r"\+(?!\d)| or (?:more|above|higher)|.?(?:以上|超| ?이상)|[多余]")

_BEFORE_AMOUNT = r"(?= from\b|(?: by)?(?: [a-z]+ly| about| just| over)? [-+−$€£\d\x02])"
RISE = _any_of(
    rf"""rose, rises?, risen, rising, grew, grows?, grown, growing, increas*, climb*, jump*, gain*, surge[ds]?,
    up{_BEFORE_AMOUNT},
    stieg*, (?:an)?gestiegen, steig(?:t|en|erung), anstieg, wuchs*, gewachsen, zuwachs, zunahme, erhöht*, augment*, hausse,
    progress(?:é|e|ion)*, grimp*, bondi, aument*, subi(?:ó|u|do|eron|ram|da), creci(?:ó|do|eron), cresc(?:eu|eram|iut*),
    increment*, sali(?:t[oaie]), steeg, stegen, gestegen, stijging, groeide*, ökade, ökning, ökat, steg, wzros*, wzrós*,
    вырос*, возрос*, рост, увеличил*, artt*, artış*, yüksel*""",
    "▲ ↑ 增长 增長 增加 增至 上升 上涨 升至 増加 増え 増[^税] 上昇 증가 상승 늘",
)
FALL = _any_of(
    rf"""fell, falls?, fallen, falling, drop(?:s|ped|ping)?, declin*, decreas*, shr[aiu]nk*, slid, slipped, dip(?:s|ped)?,
    plung*, slowed, reduc(?:ed|tion), down{_BEFORE_AMOUNT}, sank*, gesunken, sink(?:t|en), fiel(?:en)?, gefallen, rückgang,
    zurückgegangen, baiss*, recul*, chut*, diminu*, baj(?:ó|aron|ado|ada), cay(?:ó|eron), caíd[oa], descen(?:so|di)*,
    disminu*, cai(?:u|ram), queda de, recu(?:ou|o), calo, calat[oaie], sces[oaie], daalde*, gedaald, daling, minskade,
    minskning, minskat, sjönk, föll, spad[łekl]*, снизил*, снижени*, упал*, сократил*, падени*, уменьшил*, düşt*, düşüş*,
    azal*, gerile*""",
    "▼ ↓ 下降 减少 減少 下跌 降至 降低 下滑 減[^税] 低下 下落 감소 하락 줄",
)
DIRECTION = re.compile(rf"(?P<rise>{RISE})|(?P<fall>{FALL})", re.I)
#: Directly after a figure.
MORE_OR_FEWER = re.compile(
    rf"[ \xa0](?:[^\W\d]+ )?(?:(?P<rise>{_any_of('more, higher, mehr, de plus, más, a mais, in più, meer, больше')})"
    rf"|(?P<fall>{_any_of('fewer, less, lower, weniger, de moins, menos, in meno, minder, меньше')}))",
    re.I,
)
#: With one of these in its sentence, a figure without a sign may stand for a negative value.
NEGATIVE = re.compile(
    r"\b(?:down|los[ste]|lower|less|fewer|contract(?:ed|ion)|reduc|negativ|minus|deficit|short|below|under|behind|slip"
    r"|refund|credit|ow[ei]|overdra|churn|cut|miss|gap|differen|outflow|spen[dt]|cost|discount|writ|worse|faster|earl|sav"
    r"|verlust|weniger|zurück|niedriger|unter|pert[ae]|perd|pérdida|moins|menos|meno|inf[eé]rior|inférieur|minder|lager"
    rf"|lägre|färre|mniej|strat|меньше|ниже|убыт)|[少低亏赤]|マイナス|下回|{FALL}",
    re.I,
)
CHANGED = re.compile(
    _any_of("went, moved, changed, passée?s?, pasó, pasaron, passou, passaram, passat[oaie], ging*"), re.I
)

_HEDGED = r"(?: (?:about|around|roughly|just|nearly|over|rund|etwa|\x03+(?:['’]s)?))? ?$"
FROM = re.compile(_any_of("from, von, de, da, van, från, z, с, со", "从 從 由") + _HEDGED, re.I)
TO = re.compile(
    _any_of("to, auf, à, a, para, naar, tot, till, do, до", "→ -> 到 至 から 에서") + _HEDGED, re.I
)
#: What follows one of these is set against what came before, and isn't said of it.
CONTRAST = re.compile(
    _any_of(
        r"""than, vs\.?, versus, against, compared, while, whereas, but, ahead of, behind, followed by, after,
        beat*, trail*, twice, out of, gegenüber, im vergleich, während, aber, vor, hinter, gefolgt von, als,
        contre, tandis que, mais, devant,
        derrière, suivie?s? d[eu], que, frente a, mientras, pero, seguid[oa]s?, contra, enquanto, contro, rispetto, mentre,
        seguit[oaie], tegen*, terwijl, dan, jämfört, mot, medan, än, wobec, niż, против, чем, тогда как, по сравнению""",
        "[;；] 而 比 に対し より 보다 반면",
    ),
    re.I,
)
#: A date after one of these is the edge of a period.
SINCE = _before(
    "since, until, till, through, before, after, seit, bis, depuis, desde, hasta, até, dal, sinds, sedan"
)
