"""The suggested messages that have something done, with the calls that the scripted model makes for them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from agents.evals.scripted import Call, Prompt
from config.ops.demo.questions import LAST_WEEKS_LEADS, Found, found_in, table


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
    return f"These are open in the CRM {_first(prompt)}:\n\n{table(['Contact', 'Note', 'Due'], rows)}"


def _schedule(prompt: Prompt) -> list[Call]:
    return [
        Call(
            "save_schedule",
            {"prompt": LAST_WEEKS_LEADS.text, "cron": "0 8 * * 1", "email_to": [_asker(prompt)]},
        )
    ]


ERRANDS = (
    Errand("Email me last week's lead count", (_count_leads, _email_the_count), _emailed),
    Errand("Which follow-ups are due?", (lambda _: _use("crm.list_follow_ups"),), _follow_ups),
    Errand(
        "Every Monday at 8, email me last week's leads",
        (_schedule,),
        lambda prompt: _outcome(
            prompt,
            "It is set for every Monday at 08:00. To try it now, use “Run now” in the admin.",
            "Nothing is scheduled.",
        ),
    ),
)
