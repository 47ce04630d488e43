"""What a host may say of a tenant, a member and a token."""

from decimal import Decimal
from typing import Annotated, Any, Literal, cast

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import AfterValidator, BaseModel, Field

from workspace.common.errors import Problem
from workspace.common.names import SLUG
from workspace.common.text import shorten, storable
from workspace.common.zones import zone_named
from workspace.keys import actions as keys
from workspace.tenants.members import Changes

#: In one request. Its size has a limit of its own.
MAX_TENANTS, MAX_MEMBERS = 1000, 10_000

Text = Annotated[str, AfterValidator(storable)]
Dollars = Annotated[Decimal, Field(ge=0, max_digits=12, decimal_places=4, strict=False)]


class Form(BaseModel, extra="forbid", strict=True):
    pass


class MemberForm(Form):
    """What is left out stays as it is, and null clears it."""

    role: Literal["admin", "member"] | None = None
    group: Annotated[Text, Field(max_length=64)] | None = None
    attributes: dict[str, Any] | None = None

    @property
    def changes(self) -> Changes:
        given = self.model_fields_set & MemberForm.model_fields.keys()
        return cast(Changes, {name: getattr(self, name) for name in given})


MemberForms = Annotated[dict[str, MemberForm], Field(max_length=MAX_MEMBERS)]


class WholeList(Form):
    """By address. A member whom it doesn't name is removed."""

    members: MemberForms


class SomeMembers(Form):
    """By address. Null removes one."""

    members: dict[str, MemberForm | None] = Field(max_length=MAX_MEMBERS)


class BudgetForm(Form):
    run_usd: Dollars | None = None
    month_usd: Dollars | None = None


class TenantForm(Form):
    """What is left out stays as it is."""

    name: Annotated[str, Field(min_length=1, max_length=200), AfterValidator(storable)] | None = None
    timezone: Annotated[str, Field(max_length=64), AfterValidator(zone_named)] | None = None
    #: The tenant's key in each source. Null withdraws its access.
    sources: dict[Text, Any] = Field({}, max_length=100)
    #: It is meant to have another tenant's key.
    shares_keys: bool | None = None
    #: Null leaves a limit, or both, to the settings.
    budget: BudgetForm | None = None
    #: As in descant.yaml. Null disconnects one.
    integrations: dict[Text, dict[str, Any] | None] = Field({}, max_length=100)
    #: Its whole list of members.
    members: MemberForms | None = None

    @property
    def own_fields(self) -> dict[str, Any]:
        """The values that it gives for the tenant's row."""
        given = self.model_dump(include={"name", "timezone", "shares_keys"}, exclude_none=True)
        if "budget" not in self.model_fields_set:
            return given
        return given | (
            self.budget.model_dump(exclude_unset=True) if self.budget else BudgetForm().model_dump()
        )


class TenantForms(Form):
    """By slug."""

    tenants: dict[str, TenantForm] = Field(max_length=MAX_TENANTS)


class Slugs(Form):
    tenants: list[Text] = Field(max_length=100)


class TokenForm(MemberForm):
    """With `role`, `group` or `attributes`, the member is first added or changed."""

    tenant: Text = Field(max_length=64)
    member: Text = Field(max_length=254)
    seconds: int = Field(keys.TOKEN_SECONDS, ge=1, le=keys.MOST_TOKEN_SECONDS)
    detail: Literal["plain", "full"] = "plain"


def checked_slug(slug: str) -> str:
    if not SLUG.fullmatch(slug):
        shown = shorten(storable(slug), 80)
        raise Problem(f"A tenant's slug has up to 64 letters, digits, `_`, `.` and `-`, unlike `{shown}`.")
    return slug


def checked_address(email: str) -> str:
    """This also keeps a key from acting as the operator, whose name is no address."""
    try:
        validate_email(email)
    except ValidationError:
        pass
    else:
        if len(email) <= 254 and email == storable(email):
            return email.lower()
    shown = shorten(storable(email), 80)
    raise Problem(f"A member is named by an email address of up to 254 characters, which `{shown}` is not.")
