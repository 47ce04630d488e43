"""Words the answer to a plain question. Each figure is a rounded cell of the result that it cites."""

from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from agents.harness import markdown
from agents.harness.results import Result
from agents.metrics.questions.reading import PlainQuestion
from agents.metrics.results import caveats, shown
from datasources.metrics.library import Usable
from datasources.stores.aggregates import as_number
from datasources.stores.errors import QueryFailed
from workspace.common.durations import seconds_in

SHOWN_ROWS = 100
NOTHING = "none"
_DURATIONS = (("hours", 3600), ("minutes", 60))
_PERIOD_FORMATS = {"day": "%a %d %b %Y", "week": "%d %b %Y", "month": "%B %Y", "year": "%Y"}


def answer(question: PlainQuestion, results: Sequence[Result], today: date) -> str:
    """There is a result for each of the question's requests."""
    slicing = question.slicing
    kept = (
        f"{_spoken(name)} {values[0]}" for name, values in slicing.filters.items() if name not in slicing.by
    )
    narrowed = f" for {named}" if (named := markdown.text(" and ".join(kept), 300)) else ""
    is_over_time = any(part.time for metric in question.metrics for part in metric.parts)
    whens = [str(period) for period in question.periods] or ["over all time" if is_over_time else "now"]
    write = _table if slicing.by or slicing.grain else _sentences
    notes = dict.fromkeys(note for request in question.requests for note in caveats(request, today))
    text = write(question, results, narrowed, whens)
    if len(whens) > 1 and notes:
        return f"{text}\n\nThe later period is still running, so the two are not yet comparable."
    return "\n\n".join(filter(None, [text, " ".join(notes)]))


def _sentences(question: PlainQuestion, results: Sequence[Result], narrowed: str, whens: list[str]) -> str:
    lines = []
    for at, metric in enumerate(question.metrics):
        values = (
            f"**{_with_unit(result.rows[0][at], metric)}** {when} [{result.id}]"
            for result, when in zip(results, whens, strict=True)
        )
        lines.append(f"{_title(metric)}{narrowed}: {', against '.join(values)}.")
    return "\n\n".join(lines)


def _table(question: PlainQuestion, results: Sequence[Result], narrowed: str, whens: list[str]) -> str:
    slicing, metrics = question.slicing, question.metrics
    keys = [*filter(None, [slicing.grain]), *map(_spoken, slicing.by)]
    cited = "".join(f"[{result.id}]" for result in results)
    ranked = ", highest first" * bool(slicing.top)
    subject = " and ".join([_title(metrics[0]), *(_title(each, first=False) for each in metrics[1:])])
    compared = ", against ".join([whens[0], *(each.removeprefix("in ") for each in whens[1:])])
    heading = f"{subject}{narrowed} by {' and '.join(keys)}{ranked}, {compared} {cited}"
    found = [{tuple(map(shown, row[: len(keys)])): row[len(keys) :] for row in each.rows} for each in results]
    if not (labels := list(dict.fromkeys(label for each in found for label in each))):
        return f"{heading}: there is nothing to show."
    titles = [
        ", ".join(filter(None, [_title(metric), metric.definition.unit, period]))
        for metric in metrics
        for period in (
            [each.name.removeprefix("in ") for each in question.periods] if len(results) > 1 else [""]
        )
    ]
    rows = [
        [
            *([_period(label[0], slicing.grain), *label[1:]] if slicing.grain else label),
            *(
                _number(each[label][at]) if label in each else NOTHING
                for at in range(len(metrics))
                for each in found
            ),
        ]
        for label in labels[:SHOWN_ROWS]
    ]
    headings = ["Week of" if key == "week" else key.capitalize() for key in keys]
    more = "\n\nOnly the first rows are shown. The result has them all." * (len(labels) > SHOWN_ROWS)
    return f"{heading}:\n\n{markdown.table([*headings, *titles], rows)}{more}"


def _period(first_day: str, grain: str) -> str:
    day = date.fromisoformat(first_day)
    return f"Q{day.month // 3 + 1} {day.year}" if grain == "quarter" else day.strftime(_PERIOD_FORMATS[grain])


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _title(metric: Usable, *, first: bool = True) -> str:
    """A short name without vowels, such as `mrr`, is an abbreviation."""
    name = _spoken(metric.name)
    if len(name) <= 4 and not set(name) & set("aeiouy"):
        return name.upper()
    return name[0].upper() + name[1:] if first else name


def _with_unit(cell: Any, metric: Usable) -> str:
    if cell is None:
        return "no value"
    unit = metric.definition.unit
    return markdown.text(_number(cell) + (unit if unit in ("", "%") else f" {unit}"), 100)


def _duration(seconds: Decimal) -> str:
    unit, size = next((each for each in _DURATIONS if abs(seconds) >= 2 * each[1]), ("seconds", 1))
    return f"{_number(f'{seconds / size:f}')} {unit}"


def _number(cell: Any) -> str:
    """To two decimals, or to three significant digits if it is below one."""
    if cell is None:
        return NOTHING
    if (seconds := seconds_in(cell)) is not None:
        return _duration(seconds)
    try:
        number = as_number(cell)
    except QueryFailed:  # The earliest or latest of dates, say.
        return shown(cell)
    if number == number.to_integral_value():
        return f"{int(number):,}"
    places = 2 if abs(number) >= 1 else 2 - number.adjusted()
    return f"{number.quantize(Decimal(10) ** -places, ROUND_HALF_UP, Context(prec=200)):,f}"
