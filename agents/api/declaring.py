"""`@route`: the one declaration from which a route's validation, OpenAPI entry and plain detail all come."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from pydantic import BaseModel, BeforeValidator, Field, ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from workspace.common.errors import Forbidden, Problem
from workspace.common.text import shorten, storable

#: Text to be stored. U+0000 and lone surrogates become U+FFFD.
Text = Annotated[str, BeforeValidator(lambda value: storable(value) if isinstance(value, str) else value)]


class Body(BaseModel, extra="forbid", strict=True, defer_build=True):
    pass


class Parameters(BaseModel, defer_build=True):
    pass


class Paging(Parameters):
    limit: int = Field(100, ge=1, le=500)
    offset: int = Field(0, ge=0, le=10**9)

    def page(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows[self.offset : self.offset + self.limit]


class PagingById(Parameters):
    limit: int = Field(100, ge=1, le=500)
    before: int = Field(2**62, ge=1, le=2**62)


@dataclass
class route:
    """Decorates a view's method. Its `query`, `headers` and `body` arguments are Pydantic models.

    The method returns the reply's data, or a response if it must choose the status or set headers.
    """

    summary: str
    #: A TypedDict, or None for a reply without a body.
    reply: Any = None
    status: int = 200
    #: Whether plain detail may call it. It then gets only the fields that `reply` marks.
    plain: bool = False
    #: Looks up the path's first parameter, and the method gets the object in its place. This comes before
    #: every other check, so that a stranger gets the same 404 whatever they send.
    find: Callable[..., Any] | None = None
    #: Completes "Only a tenant's admins may …".
    admins_may: str = ""
    #: It replies with 201 when it creates its object.
    may_create: bool = False
    reply_type: str = "application/json"
    #: Keys of the OpenAPI operation that no type can give.
    openapi: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, type[BaseModel]] = field(init=False)

    def __call__(self, method: Callable[..., Any]) -> Callable[..., HttpResponseBase]:
        hints = method.__annotations__
        self.inputs = {place: hints[place] for place in _READERS if place in hints}

        @wraps(method)
        def handle(view: Any, request: Request, **path: Any) -> HttpResponseBase:
            found = [view.look_up(self.find, path.pop(next(iter(path))))] if self.find else []
            if self.admins_may and not view.member.is_admin:
                raise Forbidden(f"Only a tenant's admins may {self.admins_may}.")
            given = {place: _validated(model, place, request) for place, model in self.inputs.items()}
            reply = method(view, *found, **path, **given)
            return reply if isinstance(reply, HttpResponseBase) else Response(reply, self.status)

        handle.route = self  # type: ignore[attr-defined]
        return handle


_READERS: dict[str, Callable[[Request], Any]] = {
    "query": lambda request: {name: text for name, text in request.query_params.items() if text},
    "headers": lambda request: dict(request.headers),
    "body": lambda request: request.data,
}


def _validated(model: type[BaseModel], place: str, request: Request) -> BaseModel:
    try:
        if not isinstance(given := _READERS[place](request), dict):
            raise Problem("The body must be a JSON object.")
    except RecursionError:
        raise Problem("The body is nested too deeply.") from None
    known = [each.alias or name for name, each in model.model_fields.items()]
    # Pydantic would refuse it too, but without saying which keys there are.
    if model.model_config.get("extra") == "forbid" and (unknown := given.keys() - known):
        raise Problem(f"Unknown key `{min(unknown)[:80]}`. This route takes: {', '.join(known) or 'none'}.")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise Problem(" ".join(_explained(fault, place, model) for fault in error.errors()[:5])) from None


def _explained(fault: Mapping[str, Any], place: str, model: type[BaseModel]) -> str:
    name = shorten(".".join(map(str, fault["loc"])), 100)
    if fault["type"] == "missing":
        return f"The {place} needs `{name}`."
    cause = fault["msg"].removeprefix("Value error, ").rstrip(".")
    advice = model.model_fields[name].description if name in model.model_fields else None
    return f"`{name}`: {cause}. {advice or ''}".strip() if name else f"{cause}."
