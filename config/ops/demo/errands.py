"""The suggested messages that have something done, with the calls that the scripted model makes for them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from importlib.resources import files

from agents.evals.scripted import Call, Prompt
from agents.harness import markdown
from config.ops.demo.questions import LAST_WEEKS_LEADS, Found, found_in


@dataclass(frozen=True)
class Errand:
    text: str
    #: One for each reply of the brain.
    steps: tuple[Callable[[Prompt], list[Call]], ...]
    answer: Callable[[Prompt], str]


def _asker(prompt: Prompt) -> str:
    """The member's address, from the briefing of the conversation's first turn."""
    known = re.search(r"<user>.*?([\w.+-]+@[\w.-]*\w)", str(prompt.messages), re.DOTALL)
    return known[1] if known else "team@lettings.example"


def _use(tool: str, **arguments: object) -> list[Call]:
    return [Call("use_integration", {"tool": tool, "arguments": arguments})]


def _count_leads(prompt: Prompt) -> list[Call]:
    return [Call("query", {"source": "lettings", "query": LAST_WEEKS_LEADS.parts[0].query})]


def _first(prompt: Prompt) -> Found:
    return found_in(prompt.tool_results)[0]


def _email_the_count(prompt: Prompt) -> list[Call]:
    body = f"Hello,\n\nWe got {_first(prompt).rows[0][0]} leads last week."
    return _use("email.send", to=_asker(prompt), subject="Last week's leads", body=body)


def _outcome(prompt: Prompt, done: str, not_done: str) -> str:
    return done if "Approved and done" in prompt.tool_results[-1] else not_done


def _emailed(prompt: Prompt) -> str:
    sent = _outcome(
        prompt, "The email has gone to the demo's mail catcher.", "I can't confirm that an email went."
    )
    return f"You got **{_first(prompt).rows[0][0]} leads** last week {_first(prompt)}. {sent}"


def _follow_ups(prompt: Prompt) -> str:
    rows = [row[1:4] for row in _first(prompt).rows]
    return (
        f"These are open in the CRM {_first(prompt)}:\n\n{markdown.table(['Contact', 'Note', 'Due'], rows)}"
    )


def _move_next_viewing(prompt: Prompt) -> list[Call]:
    id, _lead, _property, time = _first(prompt).rows[0]
    later = datetime.fromisoformat(time) + timedelta(days=1)
    return _use("diary.moveViewing", viewing_id=id, body={"scheduled_at": later.isoformat()})


def _moved(prompt: Prompt) -> str:
    _id, lead, property, _time = _first(prompt).rows[0]
    viewing = f"{markdown.text(lead, 100)}'s viewing at {markdown.text(property, 100)} {_first(prompt)}"
    return _outcome(prompt, f"I have moved {viewing}.", f"I can't confirm that {viewing} has moved.")


def _schedule(prompt: Prompt) -> list[Call]:
    return [
        Call(
            "save_schedule",
            {"prompt": LAST_WEEKS_LEADS.text, "cron": "0 8 * * 1", "email_to": [_asker(prompt)]},
        )
    ]


def _leads_by_month(prompt: Prompt) -> list[Call]:
    query = (
        "SELECT date_trunc('month', created_at)::date AS month, count(*) AS leads FROM leads WHERE created_at >= "
        "date_trunc('month', now()) - interval '11 months' AND created_at < date_trunc('month', now()) GROUP BY 1 ORDER BY 1"
    )
    return [Call("query", {"source": "lettings", "query": query})]


def _chart_and_export(prompt: Prompt) -> list[Call]:
    result = _first(prompt).id
    return [
        Call(
            "chart",
            {"result": result, "kind": "line", "x": "month", "y": ["leads"], "title": "Leads by month"},
        ),
        Call("export", {"result": result, "format": "csv", "name": "Leads by month"}),
    ]


def _busiest_month(prompt: Prompt) -> str:
    month, leads = max(_first(prompt).rows, key=lambda row: row[1])
    made = "\n\n".join(re.findall(r"Write (\[f\d+\])", "\n".join(prompt.tool_results)))
    trouble = f"The file could not be made. {markdown.text(prompt.tool_results[-1], 400)}"
    busiest = (
        f"{date.fromisoformat(month):%B %Y} was the busiest month, with **{leads} leads** {_first(prompt)}."
    )
    return f"{busiest}\n\n{made or trouble}"


def _make_pdf(prompt: Prompt) -> list[Call]:
    code = (
        (files(__package__) / "summary.py.txt")
        .read_text(encoding="utf-8")
        .replace("RESULT", _first(prompt).id)
    )
    return [Call("run_code", {"language": "python", "code": code})]


def _explain_enquiries(prompt: Prompt) -> list[Call]:
    return [Call("explain_change", {"metric": "enquiries", "period": "last month"})]


def _rounded(number: float | str | None) -> str:
    return "no value" if number is None else f"{float(number):,.2f}".removesuffix(".00")


def _drivers(prompt: Prompt) -> str:
    _whole, *parts = (found := _first(prompt)).rows
    drivers = [
        f"**{markdown.text(segment, 100)}** stands out, going from {_rounded(was)} to {_rounded(now)} {found}."
        for role, segment, was, now, *_ in parts
        if role == "driver"
    ]
    reason = " ".join(drivers) or "No part of it stands out beyond chance."
    chart = "".join(re.findall(r"Write (\[f\d+\])", prompt.tool_results[-1]))
    return f"{reason}\n\n{chart}"


def _what_moved(prompt: Prompt) -> str:
    _, _, before, after, *_ = (found := _first(prompt)).rows[0]
    return f"You got **{after} enquiries** last month, against {before} the month before {found}. {_drivers(prompt)}"


def _what_moved_the_tile(prompt: Prompt) -> str:
    _, _, before, after, *_ = (found := _first(prompt)).rows[0]
    return f"It went from {_rounded(before)} in the period before to **{_rounded(after)}** {found}. {_drivers(prompt)}"


def errand_of_a_tile(prompt: Prompt) -> Errand | None:
    """For a tile's "Why did it move?", which names the tile in any language."""
    context = re.search(r'\{\s*"tile".*\}', prompt.turn_text)
    try:
        tile = json.loads(context[0] if context else "")["tile"]
        [name] = tile["metric"]["metrics"]
        if tile["title"] not in prompt.question:
            return None
    except (ValueError, KeyError, TypeError):
        return None
    asked = {
        key: value for key, value in tile["metric"].items() if key in ("period", "start", "end", "filters")
    }
    explain = [Call("explain_change", {"metric": name, **asked})]
    return Errand(prompt.question, (lambda _: explain,), _what_moved_the_tile)


#: By title: a metric, its period, and how it is split.
_TILES: dict[str, dict[str, object]] = {
    "Enquiries last week": {"metrics": ["enquiries"], "period": "last week"},
    "Conversion last quarter": {"metrics": ["conversion"], "period": "last quarter"},
    "Rent roll": {"metrics": ["rent_roll"]},
    "Repair costs last month": {"metrics": ["repair_costs"], "period": "last month"},
    "Enquiries by week": {"metrics": ["enquiries"], "period": "last quarter", "grain": "week"},
    "Enquiries by channel": {"metrics": ["enquiries"], "period": "last month", "by": ["channel"]},
}


def _pin_tiles(prompt: Prompt) -> list[Call]:
    """Those of the metrics that the member may use."""
    replies = (re.match(r"Result (r\d+)", reply) for reply in prompt.tool_results)
    tiles = [
        {"title": title, "result": found[1]} for title, found in zip(_TILES, replies, strict=True) if found
    ]
    return [Call("board", {"title": "How we are doing", "add": tiles})]


ERRANDS = (
    Errand(
        "Make me a board of how we are doing",
        (lambda _: [Call("metric", request) for request in _TILES.values()], _pin_tiles),
        lambda prompt: (
            "It is under **Boards**." if "Pinned" in prompt.tool_results[-1] else "I could not make it."
        ),
    ),
    Errand("Email me last week's lead count", (_count_leads, _email_the_count), _emailed),
    Errand("Which follow-ups are due?", (lambda _: _use("crm.list_follow_ups"),), _follow_ups),
    Errand(
        "Move my next viewing by a day", (lambda _: _use("diary.listViewings"), _move_next_viewing), _moved
    ),
    Errand("Chart our leads by month, with a CSV", (_leads_by_month, _chart_and_export), _busiest_month),
    Errand("Why did enquiries change last month?", (_explain_enquiries,), _what_moved),
    Errand("Make a PDF summary of our leads", (_leads_by_month, _make_pdf), _busiest_month),
    Errand(
        "Every Monday at 8, email me last week's leads",
        (_schedule,),
        lambda prompt: _outcome(
            prompt,
            "It is set for every Monday at 08:00. To try it now, use “Run now” under Schedules.",
            "Nothing is scheduled.",
        ),
    ),
    Errand(
        "Tell me when the past month's enquiries go above 10",
        (lambda _: [Call("set_alert", {"metric": "enquiries", "period": "the past month", "above": 10})],),
        lambda prompt: _outcome(
            prompt, "The alert is set. You can see what it finds under Alerts.", "No alert is set."
        ),
    ),
)
