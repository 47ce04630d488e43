from argparse import ArgumentParser
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.messages.pofile import PoFileError
from django.conf import settings

from agents.languages import catalogues, extraction
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand


class Command(OpsCommand):
    help = "Extract the interface's text into gettext catalogues, and count what is still to be translated."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "languages", nargs="*", metavar="LANGUAGE", help="one to add, such as it or pt-BR"
        )
        parser.add_argument(
            "--shipped", action="store_true", help="Descant's own catalogues instead of yours"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        folder = catalogues.SHIPPED if options["shipped"] else settings.DESCANT_LANGUAGES_DIR
        files = {*folder.glob("*.po"), *(folder / f"{_name_of(tag)}.po" for tag in options["languages"])}
        if not files:
            raise SetupError(f"{folder} has no catalogue yet. Name a language, as in `descant translate it`.")
        source = extraction.source_text()
        for file in sorted(files):
            try:
                extraction.update(file, source)
            except (PoFileError, UnknownLocaleError, ValueError) as error:
                raise SetupError(f"{file} can't be read: {error}") from None
            translated = catalogues.catalogue_for(file.stem).messages
            print(f"{file}: {len(translated)} of {len(source)} translated")


def _name_of(tag: str) -> str:
    try:
        return str(Locale.parse(tag.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise SetupError(f"`{tag}` is not a language's code, such as `it` or `pt-BR`.") from None
