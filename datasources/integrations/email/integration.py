from typing import Any

from datasources.integrations.email.sending import send_email
from datasources.integrations.protocol import Link, RemoteTool, Reply
from workspace.common.errors import Problem
from workspace.common.text import listed
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

# Without `?`, `%` and `!`, by which one address could stand for another.
_ATOM = r"[A-Za-z0-9#$&'*+/=^_`{|}~-]+"
_LABEL = r"[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
ADDRESS_PATTERN = rf"^{_ATOM}(\.{_ATOM})*@({_LABEL}\.)+{_LABEL}$"
_ADDRESS = {
    "description": "A bare address, such as ana@example.com.",
    "maxLength": 254,
    "pattern": ADDRESS_PATTERN,
}
SCHEMA = {
    "type": "object",
    "properties": {
        "to": {
            **_ADDRESS,
            "description": "A bare address, such as ana@example.com, or a list of them.",
            "type": ["string", "array"],
            "items": {"type": "string", **_ADDRESS},
            "minItems": 1,
            "maxItems": 50,
            "uniqueItems": True,
        },
        "subject": {
            "type": "string",
            "description": "One line.",
            "minLength": 1,
            "maxLength": 250,
            "pattern": "^[^\\x00-\\x1f\\x7f-\\x9f\u2028\u2029]*$",
        },
        "body": {
            "type": "string",
            "description": "Plain text. [f1] becomes a link to that file.",
            "minLength": 1,
            "maxLength": 100_000,
        },
    },
    "required": ["to", "subject", "body"],
    "additionalProperties": False,
}


def tools(link: Link, stop: Stop) -> list[RemoteTool]:
    whom = ", to members of this account only" if link.own.get("members_only") else ""
    description = f"Send a plain-text email from {link.own['from']}{whom}."
    return [RemoteTool("email.send", description, SCHEMA, "medium")]


def check(link: Link, arguments: dict[str, Any]) -> None:
    if not link.own.get("members_only"):
        return
    to = [address.lower() for address in _recipients(arguments)]
    members = Member.objects.filter(tenant__slug=link.tenant, active=True, email__in=to)
    known = set(members.values_list("email", flat=True))
    if strangers := [address for address in to if address not in known]:
        raise Problem(
            f"Email can go only to members of this account, and not to {listed(strangers)}. "
            "Only whoever runs this service can allow other addresses."
        )


def call(link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply:
    to = _recipients(arguments)
    refused = send_email(link.own["from"], to, arguments["subject"], arguments["body"], stop=stop)
    accepted = [address for address in to if address not in refused]
    text = f"The mail server accepted the email for {', '.join(accepted)}."
    caveat = f"The mail server refused {', '.join(refused)}." if refused else ""
    return Reply(f"{text} {caveat}".strip(), {"accepted": accepted, "refused": refused}, caveat=caveat)


def _recipients(arguments: dict[str, Any]) -> list[str]:
    return [arguments["to"]] if isinstance(arguments["to"], str) else list(arguments["to"])
