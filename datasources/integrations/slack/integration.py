"""Messages to one Slack channel, through an incoming webhook."""

import html
import re
from typing import Any

from datasources.integrations import web
from datasources.integrations.protocol import Link, RemoteTool, Reply
from workspace.runtime.stop import Stop

SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string", "minLength": 1, "maxLength": 4000}},
    "required": ["text"],
    "additionalProperties": False,
}


def tools(link: Link, stop: Stop) -> list[RemoteTool]:
    return [RemoteTool("slack.post", "Post plain text to the team's Slack channel.", SCHEMA, "medium")]


def call(link: Link, tool: RemoteTool, arguments: dict[str, Any], stop: Stop) -> Reply:
    # Escaped, so that `<!channel>` and disguised links appear as the text that was approved.
    payload = {"text": html.escape(arguments["text"], quote=False), "mrkdwn": False}
    response = web.post(link.own["webhook_url"], trusted=link.trusted, stop=stop, json=payload)
    web.doubt_breakdown(response, "Slack")
    if response.is_success:
        return Reply("Posted to Slack.")
    # Only Slack's own codes: an error page could quote the secret URL.
    code = f": {response.text}" if re.fullmatch(r"[a-z_]{1,60}", response.text) else ""
    return Reply(f"Slack answered with HTTP {response.status_code}{code}.", failed=True)
