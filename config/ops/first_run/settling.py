"""Drafts a policy, and settles what the data can't prove. Unasked, nothing more is shown."""

from collections.abc import Collection

from config.ops.console.connecting import Target
from config.ops.errors import SetupError
from config.ops.first_run.questions import Questions
from datasources.stores.drafting.draft import Draft, Topic
from datasources.stores.policy import LOCAL
from workspace.common.text import counted, listed
from workspace.common.zones import find_zone


def drafted(target: Target, questions: Questions, column: str | None, timestamps: str | None) -> Draft:
    if timestamps and not (timestamps := _clock(timestamps)):
        raise SetupError("--timestamps takes UTC, a zone such as Europe/Berlin, or local.")
    draft = target.draft(column, timestamps)
    if not draft.keys_in:
        raise SetupError(
            "No column names a tenant. Name it with --tenant-column. If the database is all one tenant's, "
            "run `descant connect` and set `owner`."
        )
    questions.tell(f"{counted(len(draft.rules), 'table')} can be proved to hold only a tenant's own rows.")
    if not column and not questions.agrees(f"Is a tenant's key its {draft.tenant}?", default=True):
        return drafted(target, questions, questions.text("Which column says whose row it is?"), timestamps)
    if draft.timestamps_reason:
        questions.tell(f"Some timestamps have no zone: {draft.timestamps_reason}.")
        question = "Which zone do they hold? UTC, a name such as Europe/Berlin, or local"
        while (typed := questions.text(question, draft.timestamps or "")) and not _clock(typed):
            questions.tell("That is no zone.")
        if (zone := _clock(typed)) and zone != draft.timestamps:
            return target.draft(column, zone)
    return draft


def share(draft: Draft, questions: Questions, given: Collection[str]) -> None:
    """Shows every tenant the tables, or the rows without a tenant, that the operator says are everyone's."""
    whole = {
        name: left.rule for name, left in draft.left_out.items() if left.topic is Topic.SHARED and left.rule
    }
    partly = [name for name in draft.subjects[Topic.UNOWNED] if name in draft.rules]
    if unknown := sorted({*given} - {*whole, *partly}):
        offered = listed([*whole, *partly]) or "no table here"
        raise SetupError(f"--shared takes {offered}, but not {listed(unknown)}.")
    for name, rule in whole.items():
        if name in given or questions.agrees(f"May every tenant read all of `{name}`?", default=False):
            del draft.left_out[name]
            draft.settle(name, rule)
    for name in partly:
        question = f"May every tenant read the rows of `{name}` that have no tenant?"
        if name in given or questions.agrees(question, default=False):
            draft.subjects[Topic.UNOWNED].remove(name)
            draft.settle(name, draft.rules[name].model_copy(update={"unowned": "shared"}))


def _clock(name: str) -> str | None:
    return LOCAL if name == LOCAL else find_zone(name)
