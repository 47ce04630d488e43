"""How an allow-list is written, and how it is applied.

In a TypedDict, the fields that are marked `Plain`, `Prose` or `ShownBy` pass. In the shapes that `pick` works on, a
dict names the keys that pass, a list stands for each of its items, and a function makes what is shown.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, NotRequired, TypeVar, Union, get_args, get_origin

from typing_extensions import TypedDict, is_typeddict

from agents.models import Run
from agents.runs.answer.quoted import screen_for
from workspace.common.screening import Screen


class Quoted:
    """The queries and code of the conversation that holds a run, read only if there is text to screen."""

    def __init__(self, run_id: Any = None, conversation_id: Any = None) -> None:
        self._run_id, self._conversation_id = run_id, conversation_id

    @cached_property
    def screen(self) -> Screen:
        if self._run_id and not self._conversation_id:
            self._conversation_id = (
                Run.objects.filter(pk=self._run_id).values_list("conversation", flat=True).first()
            )
        return screen_for(self._conversation_id) if self._conversation_id else Screen()

    def within(self, value: dict[str, Any]) -> "Quoted":
        """The outermost object that names a run or a conversation decides."""
        if self._run_id or self._conversation_id:
            return self
        return Quoted(value.get("run_id"), value.get("conversation_id"))


def pick(shape: Any, value: Any, quoted: Quoted) -> Any:
    if value is None:
        return None
    if is_typeddict(shape):
        shape = allow_list(shape)
    if isinstance(shape, dict):
        quoted = quoted.within(value)
        return {key: pick(shape[key], each, quoted) for key, each in value.items() if key in shape}
    if isinstance(shape, list):
        return [pick(shape[0], each, quoted) for each in value]
    return shape(value, quoted)


def as_is(value: Any, quoted: Quoted) -> Any:
    return value


def prose(value: Any, quoted: Quoted) -> Any:
    """Text that a model wrote, or could have."""
    return value and quoted.screen.strings_in(value)


def keys(names: str) -> dict[str, Any]:
    """These pass as they are."""
    return dict.fromkeys(names.split(), as_is)


@dataclass(frozen=True)
class ShownBy:
    """Marks a field that plain detail gets, as this function makes it. Without one, as its type allows."""

    show: Callable[[Any, Quoted], Any] | None = None


T = TypeVar("T")
Plain = Annotated[T, ShownBy()]
Prose = Annotated[T, ShownBy(prose)]
_ADJUSTMENTS: dict[Any, Callable[[Any, Quoted], Any]] = {}


def adjusted_by(adjust: Callable[[Any, Quoted], Any]) -> Callable[[T], T]:
    """For a TypedDict in which one field decides how another is shown. The allow-list applies afterwards."""

    def register(kind: T) -> T:
        _ADJUSTMENTS[kind] = adjust
        return kind

    return register


@cache
def list_of(item: Any) -> Any:
    return TypedDict(f"{item.__name__}List", {"results": Plain[list[item]]})  # type: ignore[operator]


@cache
def allow_list(kind: Any) -> Any:
    """The shape that a type stands for."""
    origin, inner = get_origin(kind), [each for each in get_args(kind) if each is not NoneType]
    if origin in (Annotated, NotRequired):
        return ((mark := _mark_on(kind)) and mark.show) or allow_list(inner[0])
    if is_typeddict(kind):
        fields = {name: allow_list(hint) for name, hint in kind.__annotations__.items() if _mark_on(hint)}
        if not (adjust := _adjustment_of(kind)):
            return fields
        return lambda value, quoted: pick(fields, adjust(value, quoted.within(value)), quoted)
    shapes = [allow_list(each) for each in inner] if origin in (list, dict, Union, UnionType) else []
    if all(shape is as_is for shape in shapes):
        return as_is
    if origin is dict:
        return lambda value, quoted: {key: pick(shapes[1], each, quoted) for key, each in value.items()}
    [shape] = shapes  # Of a choice between objects, nobody could tell which allow-list applies.
    return [shape] if origin is list else shape


def _mark_on(hint: Any) -> ShownBy | None:
    if get_origin(hint) is NotRequired:
        [hint] = get_args(hint)
    return next((each for each in get_args(hint) if isinstance(each, ShownBy)), None)


def _adjustment_of(kind: Any) -> Any:
    inherited = map(_adjustment_of, getattr(kind, "__orig_bases__", ()))
    return _ADJUSTMENTS.get(kind) or next(filter(None, inherited), None)
