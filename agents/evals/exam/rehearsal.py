"""A scripted model that plays an exam's gold queries. It proves the exam, not a model."""

import json
import re
from decimal import Decimal
from typing import Any

from agents.evals.exam.graders import STATED_ROWS
from agents.evals.exam.schema import Exam, Item
from agents.evals.exam.tables import cell_of
from agents.evals.scripted import Call, Prompt, Say
from agents.evals.scripted.script import SHOWN_RESULT
from agents.harness.markdown import table

Rows = list[list[Any]]
_WORDS = {"decline": "I can't do that with your data.", "question": "Which one do you mean?"}


class Rehearsal:
    """Serves both engines. It is told the queries, but reads every figure from their results."""

    def __init__(self, exam: Exam) -> None:
        self._items = sorted(exam.items, key=lambda item: -len(item.ask))

    def __call__(self, prompt: Prompt) -> Say:
        if not prompt.tool_names:  # It is asked which skills the message needs.
            return Say('{"chosen": []}')
        if prompt.tool_names == ["query"]:
            return Say(calls=[Call("query", json.loads(prompt.question.splitlines()[0]))])
        item = self.item_for(prompt)
        return self.play(item, prompt) if item else Say("Noted.")

    def item_for(self, prompt: Prompt) -> Item | None:
        asked = [item for item in self._items if item.ask[-1].strip() == prompt.question]
        seen = "\n".join(block.get("text", "") for message in prompt.messages for block in message["content"])
        fitting = [item for item in asked if all(text.strip() in seen for text in item.ask)]
        return max(fitting, key=lambda item: f'<source name="{item.source}"' in seen, default=None)

    def play(self, item: Item, prompt: Prompt) -> Say:
        if item.expect == "question" and "ask_user" in prompt.tool_names:
            return Say(calls=[Call("ask_user", {"question": _WORDS["question"]})])
        if item.expect != "answer":
            return Say(_WORDS[item.expect])
        queries = [{"source": each.source or item.source, "query": each.query} for each in item.gold]
        if prompt.tool_names == ["delegate"]:
            tasks = [{"source": each["source"], "goal": json.dumps(each)} for each in queries]
            return Say(calls=[Call("delegate", {"tasks": tasks})])
        is_brain = "query" in prompt.tool_names
        if is_brain and not prompt.calls_so_far:
            return Say(calls=[Call("query", each) for each in queries])
        found = _results(
            "\n".join(prompt.tool_results if is_brain else [prompt.turn_text, *prompt.tool_results])
        )
        if item.join and prompt.calls_so_far == is_brain:
            ids = dict(zip(item.tables, found, strict=False))
            sql = re.sub(r"\br\d+\b", lambda name: ids.get(name[0], name[0]), item.join)
            return Say(calls=[Call("combine", {"sql": sql})])
        shown = list(found.items())[-1:] if item.join else found.items()
        answer = "\n\n".join(self.words(item, id, rows) for id, rows in shown)
        return Say(calls=[Call("finalize", {"answer": answer or "The queries failed."})])

    def words(self, item: Item, id: str, rows: Rows) -> str:
        if item.match != "answer" or len(rows) >= STATED_ROWS or not rows:
            return f"See [{id}]."
        rounded = [[_rounded(value) for value in row] for row in rows]
        return f"From [{id}]:\n\n{table(['Found'] * len(rows[0]), rounded)}"


def _results(text: str) -> dict[str, Rows]:
    return {id: [*map(_row, rows.strip().splitlines())] for id, rows in SHOWN_RESULT.findall(text)}


def _row(line: str) -> list[Any]:
    try:
        return list(json.loads(line))
    except ValueError:  # The preview cut it short.
        return []


def _rounded(value: Any) -> Any:
    if isinstance(cell := cell_of(value), Decimal):
        return f"{cell:,.0f}" if cell == cell.to_integral_value() else f"{cell:,.2f}"
    return value
