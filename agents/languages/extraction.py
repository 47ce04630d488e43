"""Finds the interface's text in the source, and brings a catalogue up to date with it."""

import io
import re
from ast import literal_eval
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from babel.messages import Catalog
from babel.messages.extract import extract
from babel.messages.pofile import write_po

from agents.languages import catalogues

ROOT = Path(__file__).parents[2]
PACKAGES = ("agents", "approvals", "config", "datasources", "scheduler", "workspace")
_TAG = re.compile(r'\{% say "([^"]+)"')
# Babel's own extractor for JavaScript misses a call that stands among another's arguments.
_STRING = r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_SINGULAR = re.compile(rf"(?<![\w.#$])t\(\s*{_STRING}")
_PLURAL = re.compile(rf"""(?<![\w.#$])plural\([^"';]+,\s*{_STRING},\s*{_STRING}""")


def source_text() -> Catalog:
    found = Catalog(project="Descant")
    for package in PACKAGES:
        for file in sorted((ROOT / package).rglob("*.*")):
            for text in _text_in(file):
                # Without line numbers, so that a catalogue changes only when the text does.
                found.add(text, locations=[(file.relative_to(ROOT).as_posix(), 0)])
    return found


def _text_in(file: Path) -> Iterator[Any]:
    if file.suffix not in (".html", ".js", ".py"):
        return
    source = file.read_text(encoding="utf-8")
    if file.suffix == ".html":
        yield from _TAG.findall(source)
    elif file.suffix == ".js":
        yield from map(literal_eval, _SINGULAR.findall(source))
        yield from (tuple(map(literal_eval, forms)) for forms in _PLURAL.findall(source))
    elif "gettext" in source:
        calls = extract("python", io.BytesIO(source.encode()), {"gettext": (1,), "gettext_noop": (1,)})
        yield from (text for _, text, *_ in calls)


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
