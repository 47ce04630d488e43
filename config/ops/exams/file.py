"""Reads an exam's file, naming the line of any mistake, and adds items to it."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError

from agents.actions import checked_question
from agents.evals.exam.schema import Exam, Item, Query, Reading
from config.ops.errors import SetupError
from config.ops.manifest.document import Document, Keys
from config.ops.manifest.schema import explain
from datasources.stores.scopes import scope_of
from workspace.common.errors import Problem
from workspace.common.text import storable
from workspace.tenants.actions import get_tenant, operator_of


class ExamFile(Document):
    TOP_LEVEL = "`name:` and `items:`"

    def exam(self) -> Exam:
        try:
            exam = Exam.model_validate(self.data)
        except ValidationError as error:
            raise explain(self, error, _keys_at) from None
        seen = set()
        for at, item in enumerate(exam.items):
            if item.id in seen:
                raise self.mistake(("items", at, "id"), f"an earlier item is also called `{item.id}`")
            seen.add(item.id)
            if not item.tenant:
                raise self.mistake(("items", at), "give a `tenant`, here or at the top")
            for keys, query in _queries(item):
                if not (query.source or item.source):
                    raise self.mistake(("items", at, *keys), "give a `source`, here or at the top")
            for turn, text in enumerate(item.ask):
                try:
                    checked_question(text)
                except Problem as problem:
                    raise self.mistake(("items", at, "ask", turn), str(problem)) from None
        return exam

    def check_names(self, exam: Exam, items: Sequence[Item]) -> None:
        """Against the database, before anything is spent."""
        wanted: dict[tuple[str, str], Keys] = {}
        for at, item in enumerate(exam.items):
            if item in items:
                own = "tenant" in self.data["items"][at]
                wanted.setdefault((item.tenant, ""), ("items", at, "tenant") if own else ("tenant",))
                for keys, query in _queries(item):
                    names = (query.tenant or item.tenant, query.source or item.source)
                    wanted.setdefault(names, ("items", at, *keys))
        for (slug, source), keys in wanted.items():
            try:
                tenant = get_tenant(slug)
                if source:
                    scope_of(operator_of(tenant), source)
            except Problem as problem:
                raise self.mistake(keys, str(problem)) from None

    def _scalar(self, node: yaml.ScalarNode, keys: Keys) -> Any:
        # A saved question is a member's text, and must not be able to name one of our variables.
        if "${" in node.value:
            return storable(node.value)
        if not node.style and re.fullmatch(r"-?\d+\.\d+(e[+-]\d\d?)?", node.value):  # As in a pipeline.
            return float(node.value)
        return super()._scalar(node, keys)


def chosen(exam: Exam, patterns: Sequence[str]) -> list[Item]:
    def fits(item: Item, pattern: str) -> bool:
        return fnmatchcase(item.id, pattern) or item.kind == pattern

    for pattern in patterns:
        if not any(fits(item, pattern) for item in exam.items):
            kinds = ", ".join(dict.fromkeys(item.kind for item in exam.items))
            raise SetupError(f"No item has the id or kind `{pattern}`. Kinds: {kinds}.")
    return [item for item in exam.items if not patterns or any(fits(item, each) for each in patterns)]


def append(path: Path, item: dict[str, Any]) -> None:
    """As text, so that the file's comments and layout stay."""
    old = "name: saved\nitems:\n"
    if path.exists():
        if any(each.id == item["id"] for each in ExamFile.read(path).exam().items):
            raise SetupError(f"{path} already has this answer, as `{item['id']}`.")
        old = path.read_text(encoding="utf-8").rstrip("\n") + "\n"
    indent = re.search(r"^items:.*\n(?:\s*#.*\n|\s*\n)*( *)-", old, re.MULTILINE)
    entry = yaml.safe_dump([item], sort_keys=False, allow_unicode=True, width=100)
    new = old + textwrap.indent(entry, indent[1] if indent else "  ")
    try:
        fits = ExamFile(str(path), new.encode()).exam().items[-1].id == item["id"]
    except SetupError:
        fits = False
    if not fits:
        raise SetupError(f"To add to {path}, make `items` its last key, with a `-` before each item.")
    path.write_text(new, encoding="utf-8")


def _queries(item: Item) -> Iterator[tuple[Keys, Query]]:
    groups: dict[Keys, Sequence[Query]] = {
        (key,): getattr(item, key) for key in ("gold", "secret", "unchanged")
    }
    groups |= {("or", at, "gold"): other.gold for at, other in enumerate(item.others)}
    return (((*keys, at), query) for keys, queries in groups.items() for at, query in enumerate(queries))


def _keys_at(keys: Keys) -> list[str]:
    models: dict[object, type[BaseModel]] = {"items": Item, "or": Reading}
    model = models.get(keys[-3], Query) if len(keys) > 2 else Exam
    return [field.alias or name for name, field in model.model_fields.items()]
