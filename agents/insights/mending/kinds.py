"""What each kind of mend changes, where that lives, and what descant.yaml would say for it."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, Field, ValidationError

from agents.harness.tools import describe
from agents.insights.models import Mend
from agents.verified import actions as verified
from agents.verified.entries import Entry
from agents.verified.models import VerifiedQuery
from agents.wiki.building import build_catalog
from datasources.metrics import actions as metrics
from datasources.metrics.definitions import Definition, Plan
from datasources.metrics.models import Metric
from datasources.stores import actions as stores
from datasources.stores.errors import StoreError
from datasources.stores.kinds import store_of
from datasources.stores.models import Source
from datasources.stores.objects import nearest
from datasources.stores.policy import Name, PolicyError, Strict, Text
from workspace.common.errors import Conflict, Problem
from workspace.knowledge import actions as knowledge
from workspace.knowledge.models import Page

M = TypeVar("M", bound=BaseModel)


def as_yaml(data: Any) -> str:
    return yaml.safe_dump(data, sort_keys=False, allow_unicode=True, width=100)


def validated(model: type[M], data: Any) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise Problem(describe(error).lstrip(": ").replace("Value error, ", "")) from None


def _are_equal(model: type[BaseModel], one: Any, other: Any) -> bool:
    try:
        return model.model_validate(one).model_dump() == model.model_validate(other).model_dump()
    except ValidationError:
        return False


class Kind(ABC):
    #: Whether it can be for one tenant alone.
    has_tenant = True

    def __init__(self, mend: Mend) -> None:
        self.mend = mend

    @abstractmethod
    def checked(self, written: Any) -> dict[str, Any]:
        """The mend's `change`. Raises a Problem, and changes nothing."""

    @abstractmethod
    def save(self) -> None: ...

    @abstractmethod
    def stored(self) -> Any:
        """What real turns now have under its name, in the form of `content`. None if they have nothing."""

    @property
    @abstractmethod
    def content(self) -> Any: ...

    def declaration(self) -> dict[str, Any] | None:
        """Its part of descant.yaml. None if that file can't hold it."""
        return None

    def is_same_as(self, written: Any) -> bool:
        return bool(written == self.content)

    @property
    def is_in_use(self) -> bool:
        return bool(self.mend.saved_at and self.stored() == self.content)

    def _refuse_declared(self, row: Metric | VerifiedQuery | None) -> None:
        if row and row.declared:
            raise Conflict(
                f"descant.yaml declares `{row.name}`, so the next `descant apply` would undo this. "
                "Put the lines under “For descant.yaml” into that file and apply it, or give this another name."
            )


class DefinitionKind(Kind):
    """A short wiki page."""

    def checked(self, written: str) -> dict[str, Any]:
        return {
            "text": written.strip(),
            "path": self._path,
            "replaces": page.pk if (page := self.page) else None,
        }

    @property
    def _path(self) -> str:
        return f"definitions/{self.mend.name}.md"

    @property
    def content(self) -> Any:
        return self.mend.change["text"]

    @property
    def page(self) -> Page | None:
        written = Page.objects.filter(layer=Page.Layer.WRITTEN, tenant=self.mend.tenant_id)
        return written.filter(path=self._path).first()

    def stored(self) -> Any:
        return page.text if (page := self.page) else None

    def save(self) -> None:
        if self.content.endswith(":"):
            raise Problem("The definition stops at a colon. Say what the term means.")
        knowledge.write_page(self.mend.tenant, self._path, self.content)


class _Labels(Strict):
    source: Name
    table: Name
    #: A draft leaves its labels empty, and those that stay so are left out.
    labels: dict[Name, Annotated[dict[Text, Text | None], Field(max_length=500)]]


class LabelKind(Kind):
    has_tenant = False

    def checked(self, written: Any) -> dict[str, Any]:
        given = validated(_Labels, written)
        said = {
            name: {code: text for code, text in codes.items() if text} for name, codes in given.labels.items()
        }
        if not (labels := {name: codes for name, codes in said.items() if codes}):
            raise Problem("Say what at least one code means, as in `status: {3: cancelled}`.")
        if not (source := Source.objects.filter(name=given.source).first()):
            known = nearest(given.source, Source.objects.values_list("name", flat=True), "sources")
            raise Problem(f"There is no source `{given.source}`. {known}")
        try:
            tables = {table.name: table for table in store_of(source).tables()}
        except StoreError as error:
            raise Problem(f"`{source}` can't be read now, so the labels can't be checked: {error}") from None
        if not (table := tables.get(given.table)):
            raise Problem(
                f"`{source}` shows no table `{given.table}`. {nearest(given.table, tables, 'tables')}"
            )
        columns = [each.name for each in table.columns] or source.columns.get(table.name, [])
        for name in labels:
            if columns and name not in columns and not (table.is_open and name.partition(".")[0] in columns):
                raise Problem(f"`{table.name}` shows no column `{name}`. {nearest(name, columns, 'columns')}")
        return {"source": source.name, "table": table.name, "labels": labels}

    @property
    def content(self) -> Any:
        return self.mend.change["labels"]

    def stored(self) -> Any:
        policy = (
            Source.objects.filter(name=self.mend.change["source"]).values_list("policy", flat=True).first()
        )
        now = (policy or {}).get("tables", {}).get(self.mend.change["table"], {}).get("labels", {})
        found = {
            name: {code: now[name][code] for code in codes if code in now.get(name, ())}
            for name, codes in self.content.items()
        }
        return {name: codes for name, codes in found.items() if codes} or None

    def save(self) -> None:
        source = stores.add_labels(self.mend.change["source"], self.mend.change["table"], self.content)
        with suppress(StoreError):  # Upkeep builds the pages once the source is back.
            build_catalog(source)

    def declaration(self) -> dict[str, Any]:
        change = self.mend.change
        return {"sources": {change["source"]: {"tables": {change["table"]: {"labels": self.content}}}}}


class MetricKind(Kind):
    has_tenant = False

    def checked(self, written: Any) -> dict[str, Any]:
        name, definition = self.mend.name, validated(Definition, written)
        try:
            plan = metrics.check({name: definition})[name]
        except PolicyError as error:
            raise Problem(f"{'.'.join(map(str, error.path))}: {error}") from None
        dumped = (each.model_dump(mode="json", exclude_defaults=True) for each in (definition, plan))
        return dict(zip(("name", "definition", "plan"), (name, *dumped), strict=True))

    @property
    def content(self) -> Any:
        return self.mend.change["definition"]

    @property
    def row(self) -> Metric | None:
        return Metric.objects.filter(name=self.mend.name).first()

    def stored(self) -> Any:
        return row.definition if (row := self.row) else None

    def save(self) -> None:
        self._refuse_declared(self.row)
        plan = Plan.model_validate(self.mend.change["plan"])
        metrics.save(self.mend.name, Definition.model_validate(self.content), plan, declared=False)

    def is_same_as(self, written: Any) -> bool:
        return _are_equal(Definition, written, self.content)

    def declaration(self) -> dict[str, Any]:
        return {"metrics": {self.mend.name: self.content}}


class VerifiedKind(Kind):
    def checked(self, written: Any) -> dict[str, Any]:
        verified.check(self.mend.tenant, self.mend.name, entry := validated(Entry, written))
        if not all(each.query for each in entry.queries.values()):
            raise Problem("Write the `query` that answers it.")
        return {"name": self.mend.name, "entry": entry.model_dump(exclude_defaults=True)}

    @property
    def content(self) -> Any:
        return self.mend.change["entry"]

    @property
    def row(self) -> VerifiedQuery | None:
        return VerifiedQuery.objects.filter(tenant=self.mend.tenant_id, name=self.mend.name).first()

    def stored(self) -> Any:
        return row.definition if (row := self.row) else None

    def save(self) -> None:
        self._refuse_declared(self.row)
        entry, rights = Entry.model_validate(self.content), self.mend.change["rights"]
        verified.save(self.mend.tenant, self.mend.name, entry, declared=False, rights=rights)

    def is_same_as(self, written: Any) -> bool:
        return _are_equal(Entry, written, self.content)

    def declaration(self) -> dict[str, Any]:
        own = {"verified_queries": {self.mend.name: self.content}}
        return {"tenants": {self.mend.tenant.slug: own}} if self.mend.tenant else own


KINDS: dict[str, type[Kind]] = {
    Mend.Kind.DEFINITION: DefinitionKind,
    Mend.Kind.LABEL: LabelKind,
    Mend.Kind.METRIC: MetricKind,
    Mend.Kind.VERIFIED: VerifiedKind,
}


def kind_of(mend: Mend) -> Kind:
    return KINDS[mend.kind](mend)


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", name):
        raise Problem("A name has up to 64 letters, digits, `_` and `-`.")
