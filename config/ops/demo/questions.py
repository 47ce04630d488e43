"""The suggested questions, with the queries and wording that the scripted model uses for them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from agents.evals.scripted.script import SHOWN_RESULT
from agents.harness.markdown import table


@dataclass(frozen=True)
class Found:
    """A result, as the scripted model reads it from a tool's reply."""

    id: str
    rows: list[list[Any]]

    def __str__(self) -> str:
        return f"[{self.id}]"


def found_in(replies: Sequence[str]) -> list[Found]:
    return [
        Found(id, [json.loads(line) for line in rows.strip().splitlines()])
        for id, rows in SHOWN_RESULT.findall("\n".join(replies))
    ]


@dataclass(frozen=True)
class Part:
    source: str
    goal: str
    query: Any


@dataclass(frozen=True)
class Question:
    text: str
    #: One part is queried by the brain itself; several go to a clone each.
    parts: tuple[Part, ...]
    answer: Callable[..., str]


def _week(weeks_ago: int) -> str:
    return f"date_trunc('week', created_at) = date_trunc('week', now() - interval '{7 * weeks_ago} days')"


def _leads(last: Found, before: Found, channels: Found) -> str:
    return (
        f"You got **{last.rows[0][0]} leads** last week {last}, against {before.rows[0][0]} the week before {before}."
        f"\n\nWhere they came from {channels}:\n\n{table(['Channel', 'Leads'], channels.rows)}"
    )


def _vacancies(found: Found) -> str:
    name, vacant, *_ = found.rows[0]
    rows = [(name, vacant, flats, f"{share}%") for name, vacant, flats, share in found.rows]
    return (
        f"**{name}** has the most vacant flats today, with {vacant} {found}.\n\n"
        f"{table(['Property', 'Vacant', 'Flats', 'Occupancy'], rows)}"
    )


def _conversion(found: Found) -> str:
    channel, _, _, share = found.rows[0]
    rows = [(channel, leads, signed, f"{share}%") for channel, leads, signed, share in found.rows]
    return (
        f"**{channel.capitalize()}** converts best: {share}% of its leads have signed {found}.\n\n"
        f"{table(['Channel', 'Leads', 'Signed', 'Conversion'], rows)}"
    )


def _repairs(found: Found) -> str:
    category, _, cost = found.rows[0]
    return (
        f"**{category.capitalize()}** has cost the most over the past year: {cost} {found}.\n\n"
        f"{table(['Category', 'Jobs', 'Cost'], found.rows)}"
    )


def _faqs(fired: Found, faqs: Found) -> str:
    questions = {row[0]: row[1] for row in faqs.rows}
    rows = [(questions[id], times) for id, times in fired.rows if id in questions]
    among = " of the FAQs that you can see" if len(rows) < len(fired.rows) else ""
    return (
        f"**{rows[0][0]}** {faqs} fires most{among}: {rows[0][1]} times over the past year {fired}.\n\n"
        f"{table(['FAQ', 'Times fired'], rows[:5])}"
    )


def _response_times(waits: Found, properties: Found) -> str:
    names = {row[0]: row[1] for row in properties.rows}
    rows = [(names[id], minutes, chats) for id, chats, minutes in waits.rows]
    return (
        f"**{rows[0][0]}** replies fastest, in {rows[0][1]} minutes on average, and **{rows[-1][0]}** slowest, "
        f"in {rows[-1][1]} {waits}{properties}.\n\n{table(['Property', 'Minutes to first reply', 'Chats'], rows)}"
    )


_FIRED = [
    {"$match": {"faq_id": {"$exists": True}}},
    {"$group": {"_id": "$faq_id", "fired": {"$sum": 1}}},
    {"$sort": {"fired": -1, "_id": 1}},
]
_WAITS = [
    {"$group": {"_id": "$property_id", "chats": {"$sum": 1}, "minutes": {"$avg": "$first_response_minutes"}}},
    {"$set": {"minutes": {"$round": ["$minutes", 1]}}},
    {"$sort": {"minutes": 1}},
]

QUESTIONS = (
    Question(
        "How many leads did we get last week?",
        (
            Part(
                "lettings", "Count last week's leads", f"SELECT count(*) AS leads FROM leads WHERE {_week(1)}"
            ),
            Part(
                "lettings",
                "Count the leads of the week before",
                f"SELECT count(*) AS leads FROM leads WHERE {_week(2)}",
            ),
            Part(
                "lettings",
                "Split last week's leads by channel",
                f"SELECT channel, count(*) AS leads FROM leads WHERE {_week(1)} GROUP BY 1 ORDER BY 2 DESC, 1",
            ),
        ),
        _leads,
    ),
    Question(
        "Which FAQ fires most?",
        (
            Part("crm", "Count the bot's answers by FAQ", {"collection": "messages", "pipeline": _FIRED}),
            Part("faq", "List the FAQs", {"collection": "faqs", "fields": ["question"]}),
        ),
        _faqs,
    ),
    Question(
        "Compare response times across properties",
        (
            Part(
                "crm",
                "Average the first reply's delay by property",
                {"collection": "conversations", "pipeline": _WAITS},
            ),
            Part("lettings", "List the properties", "SELECT id, name FROM properties"),
        ),
        _response_times,
    ),
    Question(
        "Which property has the most vacant flats?",
        (
            Part(
                "lettings",
                "Count today's vacant flats by property",
                "SELECT p.name, count(*) - count(t.id) AS vacant, count(*) AS flats, "
                "round(100.0 * count(t.id) / count(*), 1) AS occupancy "
                "FROM units u JOIN properties p ON p.id = u.property_id "
                "LEFT JOIN tenancies t ON t.unit_id = u.id AND current_date BETWEEN t.starts_on AND t.ends_on "
                "GROUP BY 1 ORDER BY 2 DESC, 1",
            ),
        ),
        _vacancies,
    ),
    Question(
        "Which channel converts best?",
        (
            Part(
                "lettings",
                "Find the share of leads that signed, by channel",
                "SELECT channel, count(*) AS leads, count(*) FILTER (WHERE status = 'signed') AS signed, "
                "round(100.0 * count(*) FILTER (WHERE status = 'signed') / count(*), 1) AS conversion "
                "FROM leads GROUP BY 1 ORDER BY 4 DESC, 1",
            ),
        ),
        _conversion,
    ),
    Question(
        "Which repairs cost us most?",
        (
            Part(
                "lettings",
                "Sum the cost of closed repairs by category",
                "SELECT category, count(*) AS jobs, sum(cost) AS cost FROM repairs "
                "WHERE closed_at IS NOT NULL GROUP BY 1 ORDER BY 3 DESC",
            ),
        ),
        _repairs,
    ),
)
LAST_WEEKS_LEADS = QUESTIONS[0]
