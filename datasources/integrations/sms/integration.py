"""Text messages through Twilio's Messages API."""

from typing import Any

from datasources.integrations import web
from datasources.integrations.protocol import Link, RemoteTool, Reply
from workspace.runtime.stop import Stop

TWILIO = "https://api.twilio.com"
SCHEMA = {
    "type": "object",
    "properties": {
        "to": {
            "type": "string",
            "description": "A number with its country code and no spaces, such as +447700900123.",
            "pattern": r"^\+[1-9][0-9]{6,14}$",
        },
        "body": {"type": "string", "minLength": 1, "maxLength": 1600},
    },
    "required": ["to", "body"],
    "additionalProperties": False,
}


def tools(link: Link, stop: Stop) -> list[RemoteTool]:
    return [RemoteTool("sms.send", "Send a text message to one phone.", SCHEMA, "medium")]


def call(link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply:
    account, sender = link.own["account_sid"], link.own["from"]
    token = link.own.get("api_secret") or link.own["auth_token"]
    sender_field = "MessagingServiceSid" if sender.startswith("MG") and len(sender) == 34 else "From"
    response = web.post(
        f"{link.shared.get('base_url', TWILIO).rstrip('/')}/2010-04-01/Accounts/{account}/Messages.json",
        trusted=True,
        stop=stop,
        auth=(link.own.get("api_key", account), token),
        data={"To": arguments["to"], sender_field: sender, "Body": arguments["body"]},
    )
    web.doubt_breakdown(response, "Twilio")
    try:
        answer = dict(response.json())
    except (TypeError, ValueError):
        answer = {}
    if not response.is_success:
        cause = str(answer.get("message", "no reason given")).replace(token, "…").replace(account, "…")
        code = answer.get("code", response.status_code)
        return Reply(f"Twilio answered with error {code}: {cause}", failed=True)
    status = answer.get("status", "accepted")
    return Reply(
        f"Twilio took the message for {arguments['to']}. Its status is {status}.",
        {"sid": answer.get("sid"), "status": status},
        failed=status in ("failed", "undelivered"),
    )
