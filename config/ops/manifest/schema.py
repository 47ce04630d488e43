"""What descant.yaml may say."""

import difflib
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, Literal, TypeVar

from django.core.exceptions import ValidationError as DjangoValidationError
from django.core.validators import validate_email
from django.utils.text import capfirst
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from config.ops.errors import SetupError
from config.ops.manifest.document import Document, Keys
from datasources.integrations.entries import Name
from datasources.stores.groups import Definition
from datasources.stores.kinds import KINDS
from datasources.stores.policy import GroupRule, GroupVia, Policy, PolicyError, Strict, TableRule, Via, Way
from workspace.common.names import Slug
from workspace.common.zones import zone_named


def _suggestion(word: str, choices: Any) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f" Did you mean `{close[0]}`?" if close else ""


def _kind(text: str) -> str:
    if text not in KINDS:
        raise ValueError(f"must be one of {', '.join(KINDS)}.{_suggestion(text, KINDS)}")
    return text


def _email(text: str) -> str:
    try:
        validate_email(text)
    except DjangoValidationError:
        raise ValueError("this is not an email address") from None
    if len(text) > 254:
        raise ValueError("an address has at most 254 characters")
    return text


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


M = TypeVar("M", bound=BaseModel)
Role = Annotated[Literal["admin", "member"], BeforeValidator(_lower)]


class Section(Strict, coerce_numbers_to_str=True):
    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


class SourceEntry(Section, Policy):
    kind: Annotated[str, BeforeValidator(_lower), AfterValidator(_kind)]
    url: str = Field(min_length=1, repr=False)
    description: str = Field("", max_length=2000)

    @property
    def policy(self) -> Policy:
        return Policy(**{name: getattr(self, name) for name in Policy.model_fields})


class Budget(Section):
    run_usd: Decimal | None = Field(None, ge=0, max_digits=12, decimal_places=4)
    month_usd: Decimal | None = Field(None, ge=0, max_digits=12, decimal_places=4)


class GroupEntry(Section, Definition):
    @property
    def definition(self) -> Definition:
        return Definition(**{name: getattr(self, name) for name in Definition.model_fields})


class MemberEntry(Strict, coerce_numbers_to_str=True):
    role: Role = "member"
    #: Null gives no group, where leaving the key out gives the default.
    group: Slug | None = None
    attributes: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _role_alone(cls, data: Any) -> Any:
        return data if isinstance(data, dict) else {"role": data}


class TenantEntry(Section):
    name: str = Field(min_length=1, max_length=200)
    timezone: Annotated[str, AfterValidator(zone_named)] = "UTC"
    sources: dict[Slug, Any] = {}
    engine: Annotated[Literal["", "brain", "fixed"], BeforeValidator(_lower)] = ""
    budget: Budget = Budget()
    shares_keys: bool = False
    verified_queries: dict[Slug, Any] = {}
    members: dict[Annotated[str, AfterValidator(_email)], MemberEntry] = {}
    integrations: dict[Name, Any] = {}

    @property
    def options(self) -> dict[str, Any]:
        """The tenant's optional fields that the file gives."""
        own = self.model_dump(include={"timezone", "engine", "shares_keys"}, exclude_unset=True)
        return own | self.budget.model_dump(exclude_unset=True)


class Manifest(Section):
    sources: dict[Slug, SourceEntry] = {}
    groups: dict[Slug, GroupEntry] = {}
    default_group: Slug | None = None
    tenants: dict[Slug, TenantEntry] = {}
    verified_queries: dict[Slug, Any] = {}
    metrics: dict[str, Any] = {}
    #: What an entry may say depends on its name, so integrations.py reads them.
    integrations: dict[Name, Any] = {}

    @property
    def sources_named(self) -> set[str]:
        """Those that the file declares, or gives a tenant, a group or a metric."""
        users: list[TenantEntry | GroupEntry] = [*self.tenants.values(), *self.groups.values()]
        measured = (
            each["source"] for each in self.metrics.values() if isinstance(each, dict) and "source" in each
        )
        return {*self.sources, *map(str, measured), *(name for entry in users for name in entry.sources)}


def parse(document: Document) -> Manifest:
    try:
        return Manifest.model_validate(document.data)
    except ValidationError as error:
        raise explain(document, error, lambda keys: list(_model_at(keys).model_fields)) from None


def checked(model: type[M], data: Any) -> M:
    """For values that come from a form, and so have no line."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A form is one entry of one section, so the first two keys of a manifest say nothing.
        said = (_in_words(fault, skip=2 if model is Manifest else 0) for fault in error.errors()[:5])
        raise SetupError(" ".join(said)) from None


def _in_words(fault: ErrorDetails, *, skip: int) -> str:
    keys = ["name" if key == "[key]" else str(key) for key in fault["loc"][skip:]]
    message = fault["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"{capfirst(' › '.join(keys))}: {message}." if keys else f"{message}."


def explain(
    document: Document, invalid: ValidationError, keys_at: Callable[[Keys], list[str]], under: Keys = ()
) -> SetupError:
    # A misspelt key is also a missing one, and the spelling is what to point at.
    fault = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = (*under, *(key for key in fault["loc"] if key != "[key]"))
    match fault["type"], fault.get("ctx", {}).get("error"):
        case _, PolicyError() as error:
            return document.mistake((*keys, *error.path), str(error))
        case _, ValueError() as error:
            message = str(error)
        case "extra_forbidden", _:
            known = keys_at(keys[len(under) :])
            message = f"unknown key.{_suggestion(str(keys[-1]), known)} Keys here: {', '.join(known)}."
            if not str(keys[-1]).isidentifier():
                message += " Inside {…}, put quotes around a value that has a comma."
        case "missing", _:
            message = "this key is required"
        case "model_type" | "dict_type", _:
            message = "expected keys with values, such as {key: value}"
        case "tuple_type" | "list_type", _:
            message = "expected a list, such as [first, second]"
        case _:
            message = fault["msg"]
    return document.mistake(keys, message)


def _model_at(keys: Keys) -> type[BaseModel]:
    if keys[0] == "groups" and len(keys) > 1:
        return GroupEntry if len(keys) == 3 else GroupRule if len(keys) == 6 else GroupVia
    if keys[0] == "tenants" and keys[2:3] == ("members",) and len(keys) > 3:
        return MemberEntry
    if keys[0] == "sources" and len(keys) > 5:
        return Via if keys[-2] == "via" else Way
    by_depth: dict[int, type[BaseModel]] = {
        3: SourceEntry if keys[0] == "sources" else TenantEntry,
        4: Budget,
        5: TableRule,
    }
    return by_depth.get(len(keys), Manifest)
