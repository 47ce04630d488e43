"""What may be said of an integration, in descant.yaml or in a request."""

import re
from collections.abc import Callable
from email.utils import parseaddr
from typing import Annotated, Any, Literal, Self

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from datasources.integrations.addresses import checked_url
from datasources.integrations.protocol import Risk
from workspace.common.text import storable

BUILT_IN_TOOLS = {"email": ["send"], "sms": ["send"], "slack": ["post"], "media": ["image", "edit", "video"]}


def _like(pattern: str, wanted: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"expected {wanted}")
        return text

    return check


def _sender(text: str) -> str:
    try:
        validate_email(parseaddr(text)[1] if text.isprintable() else "")
    except ValidationError:
        raise ValueError("expected an address, such as bot@acme.example or Acme <bot@acme.example>") from None
    return text


checked_name = _like(r"[a-z][a-z0-9_-]{0,39}", "a name of up to 40 small letters, digits, `_` and `-`")
Name = Annotated[str, AfterValidator(checked_name)]
Url = Annotated[str, AfterValidator(checked_url)]
Token = Annotated[str, AfterValidator(_like(r"[!-~]{1,8000}", "a token in ASCII, with no spaces"))]
Description = Annotated[str, Field(max_length=300), AfterValidator(storable)]
Scope = Annotated[str, AfterValidator(_like(r"[!#-\[\]-~]{1,200}", "one scope, with no spaces"))]
HeaderName = Annotated[str, AfterValidator(_like(r"[A-Za-z0-9_-]+", "the name of a header"))]
HeaderValue = Annotated[str, AfterValidator(_like(r"[!-~]([ -~]*[!-~])?", "one line of ASCII"))]
_AccountSid = Annotated[str, AfterValidator(_like(r"AC[0-9a-fA-F]{32}", "AC and 32 hexadecimal digits"))]
_ApiKeySid = Annotated[str, AfterValidator(_like(r"SK[0-9a-fA-F]{32}", "SK and 32 hexadecimal digits"))]
_Model = Annotated[
    str, AfterValidator(_like(r"\w[\w.-]*/\w[\w.-]*(:[0-9a-f]{64})?", "OWNER/NAME or OWNER/NAME:VERSION"))
]
_SMS_SENDER = r"\+[1-9][0-9]{6,14}|MG[0-9a-fA-F]{32}|[A-Za-z0-9 ]{1,11}"
_SmsSender = Annotated[
    str, AfterValidator(_like(_SMS_SENDER, "a number such as +447700900123, a sender ID or a service's SID"))
]


class Entry(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_means_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)


class OAuth(Entry):
    """Without a client, Descant registers one."""

    scopes: list[Scope] | None = None
    issuer: Url | None = None
    client_id: Token | None = None
    client_secret: Token | None = None

    @model_validator(mode="after")
    def _client_is_whole(self) -> Self:
        if (self.client_id and not self.issuer) or (self.client_secret and not self.client_id):
            raise ValueError("`client_secret` needs `client_id`, which needs the `issuer` that gave it")
        return self


class _MayUseOAuth(Entry):
    oauth: OAuth | None = None

    @field_validator("oauth", mode="before")
    @classmethod
    def _true_means_defaults(cls, value: Any) -> Any:
        return ({} if value else None) if isinstance(value, bool) else value


class BuiltIn(Entry):
    risks: dict[str, Risk] = {}

    @field_validator("risks")
    @classmethod
    def _a_message_is_no_read(cls, risks: dict[str, Risk]) -> dict[str, Risk]:
        if "read" in (risks.get("send"), risks.get("post")):
            raise ValueError(
                "sending can't be `read`, which is repeated after a crash. Use `medium` or `high`"
            )
        return risks


class Twilio(BuiltIn):
    base_url: Url | None = None


class Replicate(BuiltIn):
    base_url: Url | None = None
    models: dict[Literal["image", "edit", "video"], _Model] = {}


class Remote(Entry):
    """What an MCP server and an API have in common."""

    description: Description = ""
    headers: dict[HeaderName, HeaderValue] = {}
    identity: bool = False
    shared: bool = False
    self_service: bool = False
    risks: dict[str, Risk] = {}
    shows: dict[str, str] = {}


class Server(Remote, _MayUseOAuth):
    url: Url | None = None
    command: list[str] | None = Field(None, min_length=1)
    env: dict[str, str] = {}
    trust_read_only_hints: bool = False

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("give either `url` or `command`")
        if (self.url and self.env) or (self.command and (self.headers or self.oauth or self.identity)):
            raise ValueError("`env` goes with `command`; `headers`, `oauth` and `identity` go with `url`")
        return self


class Api(Remote):
    #: A URL, or a path beside descant.yaml.
    openapi: str = Field(min_length=1)
    url: Annotated[Url, AfterValidator(_like(r"[^?#]*", "a URL without `?` or `#`. Put a key in `headers`"))]

    @model_validator(mode="after")
    def _lists_operations(self) -> Self:
        if not self.risks:
            raise ValueError("list the operations that may be used, as in `risks: {getJob: read}`")
        return self


class Email(Entry):
    sender: Annotated[str, Field(max_length=254), AfterValidator(_sender)] = Field(alias="from")


class Sms(Entry):
    account_sid: _AccountSid
    auth_token: Token | None = None
    api_key: _ApiKeySid | None = None
    api_secret: Token | None = None
    sender: _SmsSender = Field(alias="from")

    @model_validator(mode="after")
    def _one_credential(self) -> Self:
        if bool(self.api_key) != bool(self.api_secret) or bool(self.auth_token) == bool(self.api_key):
            raise ValueError("give either `auth_token`, or `api_key` and `api_secret`")
        return self


class Slack(Entry):
    webhook_url: Url


class Media(Entry):
    token: Token


class Credentials(Entry):
    """A tenant's, for one of the operator's servers."""

    token: Token | None = None


class OwnServer(_MayUseOAuth):
    url: Url
    description: Description = ""
    token: Token | None = None

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.token and self.oauth:
            raise ValueError("give `token` or `oauth`, not both")
        return self


#: By name, for the built-ins: what the operator says for all tenants, and what is said for one.
DECLARED: dict[str, type[BuiltIn]] = {"email": BuiltIn, "sms": Twilio, "slack": BuiltIn, "media": Replicate}
CONNECTED: dict[str, type[Entry]] = {"email": Email, "sms": Sms, "slack": Slack, "media": Media}
