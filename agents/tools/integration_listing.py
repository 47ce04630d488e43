"""An integration's tools, as a model reads them."""

import json

from agents.harness.blocks import block
from datasources.integrations.protocol import RemoteTool
from workspace.common.text import digest, shorten

WHOLE_CHARS = 10_000
#: Where not all fit: for the tools that are explained, and for the names of the next best.
CHOSEN_CHARS, NAMES_CHARS = 7000, 2000
#: So that one large tool doesn't crowd out the rest.
CHOSEN_TOOL_CHARS = 2000
DESCRIPTION_CHARS = 500


def listing(name: str, tools: list[RemoteTool], request: str) -> tuple[str, dict[str, str]]:
    """Also returns the digest by which a conversation knows that it has them. A choice of them has none."""
    lines, room = [], WHOLE_CHARS
    for tool in tools:
        lines.append(described(tool))
        if (room := room - len(lines[-1])) < 0:
            return block("integration", _those_that_fit(name, tools, request), name=name), {}
    text = block("integration", "\n".join(lines) or "It offers no tools.", name=name)
    return text, {f"integration:{name}": digest(text)[:12]}


def described(tool: RemoteTool, room: int = DESCRIPTION_CHARS) -> str:
    schema = json.dumps(tool.schema, ensure_ascii=False, separators=(",", ":"))
    return f"{_heading(tool, room)}\n  arguments: {schema}"


def _heading(tool: RemoteTool, room: int) -> str:
    approval = "" if tool.risk == "read" else " (needs approval)"
    return f"{tool.name}{approval}: {shorten(' '.join(tool.description.split()), room)}"


def _those_that_fit(name: str, tools: list[RemoteTool], request: str) -> str:
    from datasources.integrations.ranking import ranked  # NumPy is slow to import, and seldom needed.

    best, room = ranked(tools, request), CHOSEN_CHARS
    lines: list[str] = []
    for tool in best:
        if len(line := described(tool)) > CHOSEN_TOOL_CHARS:
            line = f"{_heading(tool, DESCRIPTION_CHARS)}\n  arguments: many, which `describe: true` gives"
        if (room := room - len(line)) < 0:
            break
        lines.append(line)
    if not (rest := best[len(lines) :]):
        return "\n".join(lines)
    names = shorten(", ".join(tool.name for tool in rest), NAMES_CHARS)
    return "\n".join(
        [
            f"It has {len(tools):,} tools. These fit the request best:",
            *lines,
            f"The next best, which `describe: true` explains: {names}",
            f'To find others, call use_integration with {{"tool": "{name}", "search": "what you want to do"}}.',
        ]
    )
