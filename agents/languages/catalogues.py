"""Reads the catalogues: those that are shipped, and the operator's, whose entries win."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from gettext import c2py
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, read_po
from django.conf import settings

logger = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent
#: The language of the source text, which needs no catalogue.
ENGLISH = "en"
TAG = r"[A-Za-z]{2,3}(?:[-_][A-Za-z0-9]{2,8}){0,3}"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
#: Between them, these counts fall in every category that a whole number can have in any language.
_COUNTS = (*range(200), 1_000_000)


@dataclass
class Catalogue:
    language: str = ENGLISH
    #: By the English text. A plural has its forms by their names in CLDR, which browsers choose between.
    messages: dict[str, str | dict[str, str]] = field(default_factory=dict)
    #: Those that the server words, which a client must recognise in order to translate them.
    sentences: list[str] = field(default_factory=list)

    def gettext(self, text: str, **values: object) -> str:
        found = self.messages.get(text)
        worded = found if isinstance(found, str) else text
        return PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), worded)


def catalogue_for(tag: str) -> Catalogue:
    """What `de-CH` lacks comes from `de`, and what that lacks stays English."""
    return _merged(tuple((file, file.stat().st_mtime_ns) for file in _files_for(tag) or _files_for(ENGLISH)))


def preferred(tags: Iterable[str]) -> str:
    """The first whose language there is text for. Failing that the first, which numbers can still follow."""
    given = [tag for tag in tags if re.fullmatch(TAG, tag)] or [ENGLISH]
    return next((tag for tag in given if _parts(tag)[0] == ENGLISH or _files_for(tag)), given[0])


def read(file: Path) -> Catalog:
    """Raises a PoFileError or a ValueError."""
    with file.open("rb") as content:
        return read_po(content, locale=Locale.parse(file.stem), abort_invalid=True)


def forms_of(message: Message) -> list[str]:
    """Empty unless it is translated in full, with the placeholders that the English has."""
    forms = [message.string or ""] if not message.pluralizable else list(message.string or [""])
    wanted = set(PLACEHOLDER.findall(str(message.id[-1] if message.pluralizable else message.id)))
    # A form such as "one row" may do without its count.
    spare = {"count"} if message.pluralizable else set()
    fit = all(form and set(PLACEHOLDER.findall(str(form))) | spare == wanted | spare for form in forms)
    return list(map(str, forms)) if fit and not message.fuzzy else []


def _parts(tag: str) -> list[str]:
    return re.split("[-_]", tag.lower())


def _files_for(tag: str) -> list[Path]:
    """The least specific first."""
    parts = _parts(tag)
    files = [file for folder in (SHIPPED, settings.DESCANT_LANGUAGES_DIR) for file in folder.glob("*.po")]
    fitting = [file for file in files if (own := _parts(file.stem)) == parts[: len(own)]]
    return sorted(fitting, key=lambda file: len(file.stem))


@lru_cache(64)
def _merged(files: tuple[tuple[Path, int], ...]) -> Catalogue:
    merged = Catalogue()
    for file, _ in files:
        try:
            _add(merged, read(file))
        except (PoFileError, UnknownLocaleError, ValueError, IndexError, OSError) as error:
            logger.warning("%s is left out, because it can't be read: %s", file, error)
    return merged


def _add(merged: Catalogue, catalog: Catalog) -> None:
    assert isinstance(catalog.locale, Locale)
    form_for = c2py(catalog.plural_expr)
    places = {catalog.locale.plural_form(count): form_for(count) for count in reversed(_COUNTS)}
    for message in catalog:
        if not (message.id and (forms := forms_of(message))):
            continue
        if message.pluralizable:
            merged.messages[message.id[0]] = {name: forms[place] for name, place in places.items()}
            continue
        if message.id not in merged.sentences and any(file.endswith(".py") for file, _ in message.locations):
            merged.sentences.append(str(message.id))
        merged.messages[str(message.id)] = forms[0]
    merged.language = str(catalog.locale).replace("_", "-")
