"""A schedule's answer as an email that can be forwarded: it makes sense to a reader who has never seen the chat."""

import re
from collections.abc import Sequence
from typing import Any

from django.utils.html import format_html
from markdown_it import MarkdownIt

from agents.harness import markdown
from agents.harness.figures.citations import CITATION
from agents.models import Run
from datasources.integrations.email.attachments import attachments_that_fit
from datasources.integrations.email.sending import Attachment
from scheduler import recipients
from scheduler.models import Occurrence, Schedule
from workspace.artifacts import links
from workspace.artifacts import reading as artifacts
from workspace.artifacts.names import PICTURES

SUBJECT_CHARS = 80
_STYLE = (
    "<style>body { font-family: sans-serif; line-height: 1.5 } img { max-width: 100% } table { border-collapse: collapse }"
    " th, td { padding: 4px 10px; border-bottom: 1px solid #ccc }</style>"
)


def title_of(schedule: Schedule) -> str:
    own = " ".join((schedule.title or schedule.prompt).split())
    return (
        own
        if len(own) <= SUBJECT_CHARS
        else f"Your report from {' '.join(schedule.member.tenant.name.split())}"
    )


def without_citations(answer: str) -> str:
    """Outside the chat, `[r2]` leads nowhere."""
    return re.sub(rf" ?{CITATION.pattern}", "", answer)


def send(occurrence: Occurrence, run: Run, answer: dict[str, Any]) -> None:
    """Raises NotSent or OutcomeUnknown."""
    schedule, owner = occurrence.schedule, occurrence.schedule.member
    addresses = recipients.allowed_now(schedule, run.rights)
    stop = recipients.stop_link(schedule, addresses)
    attached = attachments_that_fit(artifacts.of_run(owner, run.pk))
    body = without_citations(answer["answer"])
    inline = {f"]({artifacts.link(file)})": file for file, each in attached if each.media_type in PICTURES}
    inline = {target: file for target, file in inline.items() if target in body}
    as_html = body
    for target, file in inline.items():
        as_html = as_html.replace(target, f"](cid:{file.ref})")
    attachments: list[Attachment] = [
        each._replace(content_id=file.ref) if file in inline.values() else each for file, each in attached
    ]
    about = _about(occurrence, answer)
    footer = f"\n\n---\n\n{markdown.text(about, 5000)} [Stop these emails]({stop})"
    with links.sending(owner, artifacts.addressed_in(owner, body)) as made:
        refused = recipients.mail(
            schedule,
            addresses,
            title_of(schedule),
            f"{links.made_public(body, made).replace('![', '[')}\n\n-- \n{about}",
            attachments,
            _html(links.made_public(as_html, made) + footer, [file.ref for file in inline.values()]),
        )
    recipients.fail_if_any(refused)


def _about(occurrence: Occurrence, answer: dict[str, Any]) -> str:
    schedule = occurrence.schedule
    sources = ", ".join(dict.fromkeys(cited["source"] for cited in answer["citations"]))
    return (
        f"{schedule.member.email} set up this report, which asks: “{' '.join(schedule.prompt.split())}” "
        f"It was made for {schedule.timing.local(occurrence.due_at)} ({schedule.timezone})."
    ) + (f" Sources: {sources}." if sources else "")


def _html(text: str, content_ids: Sequence[str]) -> str:
    """No raw HTML, and no picture but the email's own, since a mail reader would fetch any address."""

    def picture(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
        is_attached = tokens[index].attrs["src"] in [f"cid:{id}" for id in content_ids]
        if is_attached:
            return str(type(renderer).image(renderer, tokens, index, options, env))
        return format_html('<a href="{}">{}</a>', tokens[index].attrs["src"], tokens[index].content)

    parser = MarkdownIt("js-default")
    parser.add_render_rule("image", picture)
    return _STYLE + str(parser.render(text))
