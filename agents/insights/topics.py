"""What a question is about, once its period, numbers and courtesies are gone."""

import re

_EMPTY = frozenset(
    """a about all am an and any are as at be been by can could did do does each for from get give go going gone got
    had has have how i if in is isn it its just list look many me much my need number of on or our ours per please s
    see show so t tell than thanks that the their them there these they this those to total up us ve want was we were
    what when where which who why will with would you your
    ago current currently day days far last latest month months next now past previous quarter quarters recent since
    today tomorrow week weeks year years yesterday ytd daily weekly monthly quarterly
    january february march april may june july august september october november december
    monday tuesday wednesday thursday friday saturday sunday""".split()
)
_WORD = re.compile(r"[^\W_]+")
MAX_WORDS = 60


def topic_words(text: str) -> list[str]:
    """In their order and spelling."""
    words = _WORD.findall(text[: 20 * MAX_WORDS])
    return [word for word in words if word.lower() not in _EMPTY and not any(map(str.isdigit, word))][
        :MAX_WORDS
    ]


def names_in(text: str) -> list[str]:
    """Runs of capitalised words that don't start a sentence, such as a customer's or a town's name."""
    runs = re.findall(r"(?<=[^\s.!?:] )[A-ZÀ-Þ][a-zß-ÿ][\w'-]*(?: [A-ZÀ-Þ][\w'-]*)*", text)
    return [each for each in runs if topic_words(each)]
