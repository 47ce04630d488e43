"""Querysets that every turn runs, turned into SQL once: building one costs several times more than running it."""

import inspect
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import Expression, Field, QuerySet
from django.db.models.query import (
    FlatValuesListIterable,
    ModelIterable,
    ValuesIterable,
    get_related_populators,
)

from workspace.db.statements import execute

Row = TypeVar("Row")


class _Slot(Expression):
    """Stands for an argument, and takes its place among the SQL's values."""

    def __init__(self, position: int) -> None:
        super().__init__(Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
        return "%s", (self,)


class compiled(Generic[Row]):
    """Decorates a function that returns a queryset. Calling it then gives that queryset's rows, fresh each time.

    The function runs once, with stand-ins for its positional arguments, so it may only hand them to look-ups
    that take one value. They must be ids or other plain values, never None. It runs again for each new set of
    keyword arguments, which it gets as they are. It must read nothing else that changes, such as the time.
    """

    _all: ClassVar[list["compiled[Any]"]] = []

    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self._all.append(self)
        self._build = build
        self._plan = lru_cache(1024)(self._make_plan)

    @classmethod
    def warm(cls) -> None:
        """Builds those that have only one shape."""
        with transaction.atomic():  # Django won't build one that locks outside a transaction.
            for each in cls._all:
                takes = inspect.getfullargspec(each._build)
                if not takes.kwonlyargs and not takes.varargs:
                    each._plan(len(takes.args))

    def __call__(self, *values: object, **shape: object) -> list[Row]:
        *_, read = self._plan(len(values), **shape)
        return read(execute(*self.sql(*values, **shape)))

    def sql(self, *values: object, **shape: object) -> tuple[str, list[Any]]:
        if any(value is None for value in values):
            raise ValueError(f"{self._build.__name__} can't compare with None.")
        sql, parameters, _ = self._plan(len(values), **shape)
        return sql, [values[each.position] if isinstance(each, _Slot) else each for each in parameters]

    def first(self, *values: object, **shape: object) -> Row | None:
        return next(iter(self(*values, **shape)), None)

    def _make_plan(self, count: int, **shape: object) -> tuple[str, Sequence[Any], Callable[..., list[Row]]]:
        queryset: Any = self._build(*map(_Slot, range(count)), **shape)
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select])
        shaped = _shaper(queryset, compiler)
        return sql, parameters, lambda rows: list(map(shaped, compiler.apply_converters(rows, converters)))


def _shaper(queryset: Any, compiler: Any) -> Callable[[list[Any]], Any]:
    """From a row to what the queryset would yield."""
    if queryset._iterable_class is FlatValuesListIterable:
        return lambda row: row[0]
    if queryset._iterable_class is ValuesIterable:
        return lambda row: dict(zip(queryset.query.selected, row, strict=True))
    if queryset._iterable_class is not ModelIterable:
        return tuple
    if queryset.query.annotation_select or queryset._prefetch_related_lookups:
        raise TypeError("A compiled queryset of models can't annotate or prefetch.")
    places = compiler.klass_info["select_fields"]
    names = [compiler.select[place][0].target.attname for place in places]
    related = get_related_populators(compiler.klass_info, compiler.select, DEFAULT_DB_ALIAS)  # type: ignore[call-arg]

    def instance(row: list[Any]) -> Any:
        made = queryset.model.from_db(DEFAULT_DB_ALIAS, names, [row[place] for place in places])
        for populator in related:
            populator.populate(row, made)
        return made

    return instance
