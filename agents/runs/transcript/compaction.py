"""A long conversation in brief. Code writes it, so it costs nothing, can't fail and invents no figure."""

import json
from collections.abc import Iterable

from django.db.models import Max, Min

from agents.harness.blocks import block
from agents.harness.model import Block
from agents.harness.results import preview
from agents.harness.transcript import calls_in
from agents.models import Run
from agents.runs.briefing.history import earlier_turns, newest_that_fit
from agents.runs.results import as_result, usable_by
from agents.runs.transcript.journal import Journal
from workspace.common.text import shorten

KEPT_REPLY_CHARS = 300
RESULTS_CHARS = 5000
PROGRESS_CHARS = 8000
#: Their replies are results, which the summary lists, or can be read again.
_READS = {
    "query",
    "metric",
    "compute",
    "combine",
    "research",
    "read_result",
    "wiki_read",
    "wiki_grep",
    "load_skill",
    "plan",
}


def cut_tool_replies(journal: Journal) -> bool:
    """For a step without a transcript: keeps only the start of each tool's reply, which has its result's id.

    Returns whether anything got shorter.
    """

    def cut(part: Block) -> Block:
        is_reply = part["type"] == "tool_result"
        return part | {"content": shorten(part["content"], KEPT_REPLY_CHARS)} if is_reply else part

    before, journal.holds = journal.messages, {}
    journal.messages = [{"role": each["role"], "content": list(map(cut, each["content"]))} for each in before]
    return journal.messages != before


def summary(run: Run, share: float) -> str:
    parts = [
        "This conversation so far is summed up here.",
        *earlier_turns(run, share),
        *newest_that_fit("Stored results:", _index(run), RESULTS_CHARS * share),
        *newest_that_fit(
            "Done so far for the present message; don't repeat it:", _calls(run), PROGRESS_CHARS * share / 2
        ),
        *newest_that_fit("Its latest results:", _previews(run), PROGRESS_CHARS * share),
    ]
    numbers = usable_by(run).aggregate(first=Min("number"), last=Max("number"))
    if numbers["last"]:
        span = f"from r{numbers['first']} to r{numbers['last']}"
        parts.append(f"All results {span} can still be cited, and read with read_result.")
    return block("earlier", "\n".join(parts))


def _index(run: Run) -> Iterable[str]:
    for row in usable_by(run).order_by("-number").defer("rows")[:100]:
        query = row.query if isinstance(row.query, str) else json.dumps(row.query, ensure_ascii=False)
        cut = ", CUT" if row.truncated else ""
        yield f"r{row.number} from {row.source} ({shorten(', '.join(row.columns), 80)}{cut}): {shorten(query, 140)}"


def _previews(run: Run) -> Iterable[str]:
    return (preview(as_result(row)) for row in usable_by(run).filter(run=run).order_by("-number")[:6])


def _calls(run: Run) -> Iterable[str]:
    messages = run.messages.filter(run.member.rights.covering_now()).order_by("id")
    content = [each for message in messages for each in message.content]
    replies = {each["tool_use_id"]: each["content"] for each in content if each["type"] == "tool_result"}
    for call in reversed(calls_in(content)):
        if call.name not in _READS:
            arguments = shorten(json.dumps(call.arguments, ensure_ascii=False), 250)
            yield f"{call.name} {arguments} → {shorten(replies.get(call.id, ''), 500)}"
