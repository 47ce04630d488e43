"""Which pages a reader may see, and their text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from django.db.models import F, Q, QuerySet

from workspace.common.errors import NotFound
from workspace.common.text import shorten, storable
from workspace.db.compiled import compiled
from workspace.knowledge.models import Page


class Notes(NamedTuple):
    """Which of a person's notes on a source's tables a group may read."""

    source: str
    tables: tuple[str, ...]
    #: A regular expression for the names of what the group can't see. A note that has one is withheld.
    unseen: str


@dataclass(frozen=True)
class Reader:
    tenant_id: int
    #: Of the sources that it may query now. A page that was made under a wider policy has another stamp.
    stamps: tuple[str, ...]
    #: For a member of a group, whose stamps don't open the notes that were written for whole tenants.
    notes: tuple[Notes, ...] = ()
    #: In a trial: the id of the page that the mend would replace.
    replaced: int | None = None

    @property
    def pages(self) -> QuerySet[Page]:
        is_open = Q(stamp__in=["", *self.stamps])
        for notes in self.notes:
            on_their_tables = Q(layer=Page.Layer.WRITTEN, source=notes.source, table__in=notes.tables)
            is_open |= on_their_tables & ~Q(text__iregex=notes.unseen) if notes.unseen else on_their_tables
        if self.replaced:
            is_open &= ~Q(pk=self.replaced)
        return Page.objects.filter(Q(tenant=None) | Q(tenant=self.tenant_id), is_open, member=None)

    @property
    def page_ids(self) -> tuple[str, Sequence[Any]]:
        """A query for them, with its values."""
        return _page_ids.sql(reader=self)

    def texts(self, pages: QuerySet[Page] | None = None) -> Iterator[tuple[str, str]]:
        """Each path with its layers joined."""
        layers = (self.pages if pages is None else pages).order_by(
            "path", "layer", F("tenant").asc(nulls_first=True)
        )
        for path, group in groupby(layers.values_list("path", "text"), key=lambda layer: layer[0]):
            yield path, "\n".join(text for _, text in group if text)

    def read(self, path: str) -> tuple[str, str]:
        """By its path, or by a table's name where only one table has it."""
        path = storable(path).strip("/")
        for match in (Q(path=path) | Q(path=f"{path}.md"), Q(table=path) & ~Q(table="")):
            if len(found := list(self.texts(self.pages.filter(match)))) == 1:
                return found[0]
        like = self.pages.filter(path__icontains=path.rpartition("/")[2].removesuffix(".md")[:80])
        paths = ", ".join(like.order_by("path").values_list("path", flat=True).distinct()[:5])
        raise NotFound(
            f"There is no page `{shorten(path, 80)}`. " + (f"Similar: {paths}" if paths else "Search for it.")
        )


@compiled
def _page_ids(*, reader: Reader) -> QuerySet[Page, Any]:
    return reader.pages.values_list("pk")
