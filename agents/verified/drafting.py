"""Drafts a verified query from a question and the results that answered it."""

import json
import re
from collections.abc import Sequence
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from agents.verified.periods import Period, take_periods
from agents.verified.wording import plain
from workspace.common.errors import Problem

_MOMENT = r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?"
_IN_SQL = re.compile(f"'({_MOMENT})'")
_IN_JSON = re.compile(rf'\{{"\$date": "({_MOMENT})"\}}')


def draft(
    question: str, citations: Sequence[dict[str, Any]], asked_at: datetime, zone: str
) -> dict[str, Any]:
    """The dates of the question's period become a parameter. Any other date would go stale, and is refused."""
    rest, periods = take_periods(plain(question), asked_at.astimezone(ZoneInfo(zone)).date())
    queries = {each["id"]: {"source": each["source"], "query": each["query"]} for each in citations}
    entry = {"question": question.replace("{", "(").replace("}", ")"), "queries": queries}
    lines = [_shown(each) for each in citations]
    if len(periods) == 1:
        general = {
            id: each | {"query": _with_slots(each["query"], periods[0], zone)} for id, each in queries.items()
        }
        if not re.search(_MOMENT, json.dumps(general)) and all(
            f"{{period.{edge}}}" in json.dumps(list(each.values()))
            for each in general.values()
            for edge in ("start", "end")
        ):
            entry = {
                "question": f"{' '.join(rest.split())} {{period}}",
                "parameters": {"period": {"type": "period"}},
                "queries": general,
            }
            lines.insert(0, "This is what I found {period}.")
    # "October" becomes another month next year, so only a period with its year may keep its dates.
    is_fixed_in_time = any(period.absolute for period in periods) and re.search(r"\b\d{4}\b", question)
    if re.search(_MOMENT, json.dumps(entry["queries"])) and not is_fixed_in_time:
        raise Problem(
            "Its queries hold a date that would go stale. Write the verified query yourself, with a period."
        )
    return entry | {"answer": "\n\n".join(lines)}


def _shown(citation: dict[str, Any]) -> str:
    id, columns = citation["id"], citation["columns"]
    if citation["row_count"] == len(columns) == 1 and re.fullmatch(r"[\w ]{1,64}", columns[0]):
        return f"{columns[0].replace('_', ' ').capitalize()} **{{{id}.{columns[0]}}}**."
    return f"{{{id}}}"


def _with_slots(query: Any, period: Period, zone: str) -> Any:
    def edge(day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(zone))

    def slot(match: re.Match[str], quote: str = "") -> str:
        moment = datetime.fromisoformat(match[1])
        moment = moment if moment.tzinfo else moment.replace(tzinfo=ZoneInfo(zone))
        name = {edge(period.start): "start", edge(period.end): "end"}.get(moment)
        return f"{quote}{{period.{name}}}{quote}" if name else match[0]

    try:
        if isinstance(query, str):
            return _IN_SQL.sub(slot, query)
        return json.loads(_IN_JSON.sub(lambda match: slot(match, '"'), json.dumps(query)))
    except ValueError:
        return query
