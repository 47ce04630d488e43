"""The demo's stand-in for a model. It chooses the queries; every figure comes from their results."""

import json
import re

from agents.evals.scripted import Call, Prompt, Say
from config.ops.demo.errands import ERRANDS, Errand, errand_of_a_tile
from config.ops.demo.habits import Habit, habit_in
from config.ops.demo.questions import QUESTIONS, Part, Question, found_in

#: Every answer says this, and an exam that sees it reports no accuracy.
SIGNATURE = "The model is scripted"
SCRIPTED = f"*{SIGNATURE}; the queries and figures are real.*"
NO_ANSWER = f"A query failed or found nothing, so there is no answer. Try `descant doctor`.\n\n{SCRIPTED}"
NO_ACCESS = f"You don't have access to that. Your agency's owner does.\n\n{SCRIPTED}"
#: What a member's group lacks doesn't exist for them.
_LACKING = re.compile("There is no (table|tool|source)")
#: Slow enough to watch the answer arrive.
CHUNK_SECONDS = 0.01

SUGGESTED = [*(question.text for question in QUESTIONS), *(errand.text for errand in ERRANDS)]
#: Verified queries answer these, with no model.
SUGGESTED += ["How many viewings did we have last week?", "Which 3 properties had the most leads last month?"]
#: And defined metrics answer these.
SUGGESTED += ["Conversion rate by channel last quarter", "Enquiries this week vs last"]
_PARTS = {part.goal: part for question in QUESTIONS for part in question.parts}


def play(prompt: Prompt) -> Say:
    if not prompt.tool_names:  # It is asked which skills the message needs.
        return Say(json.dumps({"chosen": ["skill:periods"] if "last week" in prompt.question else []}))
    if "finalize" not in prompt.tool_names:
        return _as_clone(prompt)
    asked = _words(prompt.question)
    if question := next((question for question in QUESTIONS if _words(question.text) == asked), None):
        return _conclude(question, prompt) if prompt.calls_so_far else _begin(question)
    if errand := next(
        (errand for errand in ERRANDS if _words(errand.text) == asked), None
    ) or errand_of_a_tile(prompt):
        return _run(errand, prompt)
    if habit := habit_in(prompt):
        return _out_of_habit(habit, prompt)
    known = "\n".join(f"- {text}" for text in SUGGESTED)
    return _finalize(
        f"{SIGNATURE}, so it can't answer that. For a real one, set `ANTHROPIC_API_KEY` (or "
        "`DESCANT_BRAIN_MODEL`, `DESCANT_CLONE_MODEL` and their provider's key) and start the demo again. "
        "Plain questions about a metric need no model, if you ask them in a new conversation. "
        f"The script knows these:\n\n{known}"
    )


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _query(part: Part) -> Call:
    return Call("query", {"source": part.source, "query": part.query})


def _plan(question: Question, status: str) -> Call:
    return Call("plan", {"items": [{"text": part.goal, "status": status} for part in question.parts]})


def _as_clone(prompt: Prompt) -> Say:
    if not (part := _PARTS.get(prompt.question)):
        return Say("The model is scripted, and does not know this goal.")
    if not prompt.calls_so_far:
        return Say(calls=[_query(part)], delay=0.2)
    return Say(
        "The result holds the answer." if found_in(prompt.tool_results[-1:]) else prompt.tool_results[-1]
    )


def _begin(question: Question) -> Say:
    if len(question.parts) == 1:
        return Say(calls=[_query(question.parts[0])])
    tasks = [{"source": part.source, "goal": part.goal} for part in question.parts]
    return Say(calls=[_plan(question, "doing"), Call("delegate", {"tasks": tasks})])


def _conclude(question: Question, prompt: Prompt) -> Say:
    found = found_in(prompt.tool_results)
    if len(found) < len(question.parts) or not all(result.rows for result in found):
        return _give_up(prompt)
    done = [_plan(question, "done")] if len(question.parts) > 1 else []
    return _finalize(f"{question.answer(*found)}\n\n{SCRIPTED}", *done)


def _run(errand: Errand, prompt: Prompt) -> Say:
    try:
        if prompt.calls_so_far < len(errand.steps):
            return Say(calls=errand.steps[prompt.calls_so_far](prompt))
        return _finalize(f"{errand.answer(prompt)}\n\n{SCRIPTED}")
    except IndexError:  # A result that it counted on is missing.
        return _give_up(prompt)


def _out_of_habit(habit: Habit, prompt: Prompt) -> Say:
    if not habit.query:
        return _finalize(f"{habit.answer}\n\n{SCRIPTED}")
    if not prompt.calls_so_far:
        return Say(calls=[_query(Part("lettings", "", habit.query))])
    if not (found := found_in(prompt.tool_results)):
        return _give_up(prompt)
    figure = f"{found[0].rows[0][0]} {found[0]}"
    return _finalize(f"{habit.answer.format(figure)}\n\n{SCRIPTED}")


def _give_up(prompt: Prompt) -> Say:
    return _finalize(NO_ACCESS if any(map(_LACKING.search, prompt.tool_results)) else NO_ANSWER)


def _finalize(answer: str, *first: Call) -> Say:
    return Say(calls=[*first, Call("finalize", {"answer": answer})], chunk_delay=CHUNK_SECONDS)
