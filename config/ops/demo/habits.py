"""What the demo's staff keep asking, and how the scripted model fares. Insights shows the outcome."""

import re
from dataclasses import dataclass

from agents.evals.scripted import Prompt


@dataclass(frozen=True)
class Habit:
    wordings: tuple[str, ...]
    #: `{}` stands for the query's figure and its citation.
    answer: str
    query: str = ""
    #: How often it is asked, against the others.
    weight: int = 1
    #: What those say who rate the answer bad.
    complaints: tuple[str, ...] = ()


_HOT = (
    "How many hot leads do we have?",
    "Count our hot leads",
    "Any hot leads right now?",
    "Hot leads, please",
)
HABITS = (
    Habit(
        _HOT,
        "I don't have a definition of a hot lead, so I can't count them.",
        weight=4,
        complaints=("A hot lead has viewed a flat and has not decided yet.",),
    ),
    Habit(
        ("What is our average rent?", "Average rent per flat", "How much rent do we get on average?"),
        "The average rent is {}.",
        "SELECT round(avg(monthly_rent)) AS average_rent FROM units",
        weight=3,
        complaints=("That is the asking rent, not what tenants pay.", "Too high.", ""),
    ),
    Habit(
        ("Who is in arrears?", "Total arrears, please", "Which tenants are in arrears?"),
        "I don't have data on payments.",
    ),
    Habit(
        ("How many no-shows have we had?", "How many viewings were missed?"),
        "There have been {} no-shows.",
        "SELECT count(*) AS no_shows FROM viewings WHERE outcome = 'no_show'",
        weight=12,
    ),
    Habit(
        ("How many repairs are open?", "Open repairs, please"),
        "There are {} open repairs.",
        "SELECT count(*) AS open_repairs FROM repairs WHERE closed_at IS NULL",
        weight=10,
    ),
    Habit(
        ("What is the usual budget of our leads?", "What budget do people have?"),
        "The average budget is {}, which is about 37% of a salary.",
        "SELECT round(avg(budget)) AS average_budget FROM leads",
    ),
)
#: A script can't read a definition, so any that is named for hot leads has this effect.
_MENDED = Habit(
    _HOT, "You have {} hot leads.", "SELECT count(*) AS hot_leads FROM leads WHERE status = 'viewed'"
)
_DEFINED = re.compile(r"definitions/[\w-]*hot")


def habit_in(prompt: Prompt) -> Habit | None:
    if prompt.question in _HOT and _DEFINED.search(str(prompt.messages)):
        return _MENDED
    return next((habit for habit in HABITS if prompt.question in habit.wordings), None)
