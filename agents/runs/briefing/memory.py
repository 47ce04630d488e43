"""What is remembered of a member: their lasting files, and passages of their earlier conversations."""

from collections.abc import Mapping
from zoneinfo import ZoneInfo

from agents.harness.blocks import block
from agents.models import Run
from workspace.common.text import shorten
from workspace.files.reading import MEMORY, SHARED, Files
from workspace.knowledge import recall
from workspace.knowledge.reading import Reader
from workspace.knowledge.search import Question

FILES_CHARS = 6000
LISTED_CHARS = 800
LEAST_CHARS = 300
FORGOTTEN = "(Deleted. Forget what it said.)"


def lasting_files(run: Run, held: Mapping[str, str], share: float) -> dict[str, str]:
    """Those in a `memory` folder come first, then the smallest. The ones that don't fit are named."""
    sizes = (files := Files(run.member)).lasting_sizes()
    order = sorted(
        sizes,
        key=lambda path: (not path.removeprefix(f"{SHARED}/").startswith(f"{MEMORY}/"), sizes[path], path),
    )
    room, allowed = int(FILES_CHARS * share), {}
    for path in order:
        if room >= min(sizes[path], LEAST_CHARS):
            allowed[path] = room
            room -= sizes[path] + len(path) + 40
    blocks = {
        name: block("memory", FORGOTTEN, path=name[5:])
        for name in held
        if name.startswith("file:") and name[5:] not in sizes
    }
    for path, version, content in (
        files.lasting().filter(path__in=allowed).order_by("path").values_list("path", "version", "content")
        if allowed
        else ()
    ):
        text = content or ""
        if len(text) > allowed[path]:
            start = allowed[path] // 3  # New lines are appended, so the end matters most.
            text = (
                f"{text[:start]}\n(Cut here. For the rest, use read_file.)\n{text[start - allowed[path] :]}"
            )
        blocks[f"file:{path}"] = block("memory", text, path=path, version=str(version))
    if left := [path for path in order if path not in allowed]:
        blocks["files"] = block(
            "memory", f"More files, for read_file: {shorten(', '.join(left), LISTED_CHARS)}"
        )
    return blocks


def recalled(run: Run, reader: Reader, question: Question) -> dict[str, str]:
    zone = ZoneInfo(run.member.tenant.timezone)
    return {
        f"recall:{page.pk}": block(
            "recalled",
            recall.still_shown(page, run.member, reader),
            date=f"{page.checked_at.astimezone(zone):%Y-%m-%d}",
        )
        for page in recall.recalled(run.member, run.conversation_id, question)
    }
