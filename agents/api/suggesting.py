"""Questions to ask next. They come from the metrics and verified queries that the member may use, and no model."""

from collections.abc import Iterator, Sequence
from datetime import date
from itertools import chain, zip_longest
from typing import Any
from zoneinfo import ZoneInfo

from babel.dates import format_skeleton
from django.utils import timezone
from django.utils.translation import gettext_noop

from agents.languages.catalogues import catalogue_for
from agents.metrics.requests import Dates
from agents.metrics.results import METRIC
from agents.models import Run
from agents.verified import library as verified
from agents.verified.entries import PLACEHOLDER, Parameter
from agents.verified.wording import meaning, plain
from datasources.metrics.library import Usable, library_of
from datasources.stores.scopes import Scope, scopes_of
from workspace.common.errors import Problem
from workspace.tenants.models import Member

FOLLOWING, STARTING = 3, 4
#: So many of a conversation's latest questions are not suggested again.
REMEMBERED = 50
_USUAL_PERIOD = gettext_noop("last month")
_PERIODS = (
    _USUAL_PERIOD,
    gettext_noop("this month"),
    gettext_noop("last week"),
    gettext_noop("this week"),
    gettext_noop("last quarter"),
    gettext_noop("this quarter"),
    gettext_noop("last year"),
    gettext_noop("this year"),
    gettext_noop("yesterday"),
)


def questions(member: Member, run: Run | None, locale: str) -> list[str]:
    """Without a run, those to start with."""
    # A rule whose attribute is missing would refuse the query.
    scopes = [each for each in scopes_of(member) if set(each.policy.attributes) <= member.attributes.keys()]
    metrics = library_of(scopes).metrics
    wording = _Wording(locale, timezone.now().astimezone(ZoneInfo(member.tenant.timezone)).date())
    firsts = [next(wording.about(metric, {}), "") for metric in list(metrics.values())[:STARTING]]
    starters = list(filter(None, chain(*zip_longest(_verified(member, scopes, None), firsts))))
    if not run:
        return starters[:STARTING]
    cited = (run.answer or {}).get("citations", [])
    read = [each["query"] for each in cited if each["source"] == METRIC]
    used = [(name, query) for query in read for name in query.get("metrics", [query.get("metric")])]
    used = used or [(name, {}) for name, metric in metrics.items() if _is_named(metric, run.question)]
    offered = chain(
        *(wording.about(metrics[name], query) for name, query in used if name in metrics),
        _verified(member, scopes, run),
    )
    earlier = Run.objects.filter(conversation=run.conversation_id).order_by("-created_at")
    asked = set(map(plain, earlier.values_list("question", flat=True)[:REMEMBERED]))
    related = [text for text in dict.fromkeys(offered) if plain(text) not in asked]
    # Somebody who has just been shown data may want more, whatever it is about.
    return (related or [text for text in starters if cited and plain(text) not in asked])[:FOLLOWING]


def _is_named(metric: Usable, question: str) -> bool:
    asked = set(meaning(plain(question), {}, ()))
    names = (
        set(meaning(plain(_spoken(name)), {}, ())) for name in (metric.name, *metric.definition.synonyms)
    )
    return any(words and words <= asked for words in names)


def _verified(member: Member, scopes: Sequence[Scope], run: Run | None) -> list[str]:
    """The nearest to the run's question first. One that needs a name is left out, since that takes a query."""
    answered = run and run.answer and run.answer.get("verified_query")
    usable = [
        pattern
        for pattern in verified.patterns_within(member, scopes)
        if pattern.name != answered and all(each.type != "name" for each in pattern.entry.parameters.values())
    ]
    if run:
        likeness = {pattern: pattern.likeness(run.question) for pattern in usable}
        usable = sorted(filter(likeness.get, usable), key=lambda pattern: -likeness[pattern])
    return [_filled(pattern.entry.question, pattern.entry.parameters) for pattern in usable]


def _filled(question: str, parameters: dict[str, Parameter]) -> str:
    def example(parameter: Parameter) -> str:
        period = "next week" if parameter.ahead else _USUAL_PERIOD
        return parameter.default or ("5" if parameter.type == "limit" else period)

    return PLACEHOLDER.sub(lambda match: example(parameters[match[1]]), question)


def _spoken(name: str) -> str:
    return name.replace("_", " ")


class _Wording:
    """In English, all but "why" are worded so that they need no model to answer them either."""

    def __init__(self, locale: str, today: date) -> None:
        self._catalogue, self._today = catalogue_for(locale), today

    def about(self, metric: Usable, query: dict[str, Any]) -> Iterator[str]:
        """What `query`, the last that read the metric, leaves open."""
        gettext = self._catalogue.gettext
        values = {"metric": _spoken(metric.name), "period": self._period(query) if metric.has_time else ""}
        seen = {*query.get("by", ()), *query.get("filters", ())}
        slices = [
            gettext("{metric} by {dimension} {period}", dimension=_spoken(name), **values)
            for name in metric.dimensions
            if name not in seen
        ]
        over_time = []
        if metric.has_time and query.get("grain") != "month":
            over_time.append(gettext("{metric} by month over the last 12 months", **values))
        if metric.has_time and metric.dimensions and "against" not in query:
            over_time.append(gettext("What drove the change in {metric} {period}?", **values))
        for text in (*slices[:1], *over_time, *slices[1:]):
            yield text[0].upper() + text[1:].rstrip()

    def _period(self, query: dict[str, Any]) -> str:
        """The query's own, if it has a short name."""
        gettext = self._catalogue.gettext
        if not (query.get("start") and query.get("end")):
            return gettext(_USUAL_PERIOD)
        start, _ = span = date.fromisoformat(query["start"]), date.fromisoformat(query["end"])
        month = format_skeleton("yMMMM", start, locale=self._catalogue.language.replace("-", "_"))
        quarter = start.month // 3 + 1
        names = {name: gettext(name) for name in _PERIODS} | {
            f"{start:%B %Y}": gettext("in {month}", month=month),
            f"Q{quarter} {start.year}": gettext("in Q{quarter} {year}", quarter=quarter, year=start.year),
            str(start.year): gettext("in {year}", year=start.year),
        }
        return next(
            (name for words, name in names.items() if self._span(words) == span), names[_USUAL_PERIOD]
        )

    def _span(self, words: str) -> tuple[date | None, date | None] | None:
        try:
            return Dates(period=words).bounds(self._today)
        except Problem:  # Such as a year before 2000.
            return None
