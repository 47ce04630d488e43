"""Finds the interface's text in the source, and brings a catalogue up to date with it."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from babel.messages import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import write_po

from agents.languages import catalogues

ROOT = Path(__file__).parents[2]
PACKAGES = ("agents", "approvals", "config", "datasources", "scheduler", "workspace")
#: By a file's ending: Babel's extractor, and the calls with the places of their text.
_CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    ".js": ("javascript", {"t": (1,), "plural": (2, 3)}),
    ".py": ("python", {"gettext": (1,), "gettext_noop": (1,)}),
}
_TAG = re.compile(r'\{% say "([^"]+)"')


def source_text() -> Catalog:
    found = Catalog(project="Descant")
    for package in PACKAGES:
        for file in sorted((ROOT / package).rglob("*.*")):
            for text in _text_in(file):
                # Without line numbers, so that a catalogue changes only when the text does.
                found.add(text, locations=[(file.relative_to(ROOT).as_posix(), 0)])
    return found


def _text_in(file: Path) -> Iterator[Any]:
    if file.suffix == ".html":
        yield from _TAG.findall(file.read_text(encoding="utf-8"))
    elif file.suffix in _CALLS:
        content, (method, calls) = file.read_bytes(), _CALLS[file.suffix]
        if file.suffix == ".js" or b"gettext" in content:
            options = {"parse_template_string": True, "jsx": False}
            yield from (text for _, text, *_ in extract(method, io.BytesIO(content), calls, options=options))


def update(file: Path, source: Catalog) -> None:
    """Makes the file if there is none. Translations stay, and new text gets an empty one."""
    if file.exists():
        catalog = catalogues.read(file)
    else:
        catalog = Catalog(file.stem, project="Descant", header_comment="# Descant's interface.", fuzzy=False)
    catalog.update(source, no_fuzzy_matching=True, update_creation_date=False)
    written = io.BytesIO()
    write_po(written, catalog, width=110, sort_output=True, ignore_obsolete=True, include_lineno=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(written.getvalue().rstrip() + b"\n")
