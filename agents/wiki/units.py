"""The unit that a number's name gives away."""

import re

from workspace.common.text import words_of

_UNITS = {
    "cents pence": "in {}: divide by 100",
    "minor": "in the currency's minor unit, such as cents",
    "micros": "in millionths",
    "bps": "in basis points: 100 is 1%",
    "pct percent": "in percent",
    "ms millis msec": "in milliseconds",
    "sec secs": "in seconds",
    "mins": "in minutes",
    "hrs": "in hours",
}
_BY_WORD = {word: unit.format(word) for words, unit in _UNITS.items() for word in words.split()}
_NUMBER = re.compile(r"(small|big)?int(eger|\d*)\b|numeric|decimal|real|double|float")


def unit_of(name: str, type: str) -> str:
    """Empty if its name tells none, or tells it in plain words already."""
    words = words_of(name.rpartition(".")[2])
    if not _NUMBER.match(type):
        return ""
    # As in `total_cents`, `duration_ms_p95` and `pct_complete`; but `ms_teams_id` is no time.
    found = [word for word in (words[1:] or words) if word in _BY_WORD] or [
        *{"pct", "cents"} & set(words[:1])
    ]
    return _BY_WORD[found[0]] if found and words[-1] != "id" else ""
