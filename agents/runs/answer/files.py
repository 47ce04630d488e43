"""A run's files, and its answer's links to them."""

from typing import Any

from agents.models import Run
from agents.runs.durability.leases import Lease
from agents.tools.shelf import Shelf
from workspace.artifacts import reading
from workspace.artifacts.mentions import Mentions


def shelf_of(lease: Lease) -> Shelf:
    return Shelf(lease.run.member, lease.run.conversation_id, lease.run.id, lease.changing)


def mentions_in(run: Run) -> Mentions:
    return Mentions(reading.all_in_conversation(run.member, run.conversation_id))


def described(run: Run) -> list[dict[str, Any]]:
    return reading.describe_all(reading.of_run(run.member, run.relays or run.id))


def with_files(run: Run, answer: dict[str, Any]) -> dict[str, Any]:
    """Comes after the figures are checked, so that no link is taken for one."""
    files = reading.all_in_conversation(run.member, run.conversation_id)
    made = [file for file in files if file.run_id == run.id]
    text = Mentions(files).linked(answer["answer"], made)
    return answer | {"answer": text, "files": [reading.describe(file) for file in made]}
