"""The short pages that a model is given whole and unasked: no search finds "Umsatz" under "Revenue"."""

import re

from django.db.models import Min, Sum
from django.db.models.functions import Left, Length

from agents.wiki.excerpts import Excerpt, chunks_at
from workspace.knowledge.reading import Reader

#: For all of them together.
GLOSSARY_CHARS = 4000
_TITLED = re.compile(r"glossa|glosario|defini|\bterms\b|terminolog|vocabular|begriffe|metrics|kpis?\b", re.I)


def held_glossary(path: str) -> str:
    """Its name among what a conversation holds."""
    return f"glossary:{path}"


def glossary_of(reader: Reader) -> list[Excerpt]:
    """Every short page, if they all fit. Otherwise those whose path or first line says that they define terms."""
    pages = reader.pages.filter(table="").values("path")
    sized = pages.annotate(size=Sum(Length("text")), start=Min(Left("text", 100))).filter(
        size__lte=GLOSSARY_CHARS
    )
    short = list(sized.order_by("size", "path").values_list("path", "size", "start"))
    if sum(size for _, size, _ in short) > GLOSSARY_CHARS:
        short = [
            (path, size, start)
            for path, size, start in short
            if _TITLED.search(f"{path} {start.splitlines()[0]}")
        ]
    paths, room = [], GLOSSARY_CHARS
    for path, size, _ in short:
        if (room := room - size) >= 0:
            paths.append(path)
    chunks = chunks_at(reader, sorted(paths))
    return [Excerpt(path, [text for *_, text in chunks[path]], is_whole=True) for path in chunks]
