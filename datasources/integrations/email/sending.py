"""Mail through Django's backend, telling "not sent" from "may have been sent"."""

import smtplib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.mime.image import MIMEImage
from email.utils import make_msgid, parseaddr
from typing import Any, NamedTuple

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.core.mail.backends.smtp import EmailBackend as SmtpBackend
from django.core.mail.message import sanitize_address

from datasources.integrations.attempts import Attempt, in_thread, retrying
from datasources.integrations.errors import Busy, NotSent, Rejected
from workspace.common.text import storable
from workspace.runtime.stop import Stop


class Attachment(NamedTuple):
    name: str
    content: bytes
    media_type: str
    #: For a picture that the HTML shows, as `cid:` and this.
    content_id: str = ""


def send_email(
    sender: str,
    to: str | Sequence[str],
    subject: str,
    body: str,
    attachments: Sequence[Attachment] = (),
    html: str | None = None,
    *,
    headers: Mapping[str, str] | None = None,
    stop: Stop | None = None,
) -> list[str]:
    """Returns the recipients that the server refused, if it took others. Raises NotSent or OutcomeUnknown."""
    recipients = [to] if isinstance(to, str) else list(to)
    try:
        domain = parseaddr(sanitize_address(sender, "utf-8"))[1].rpartition("@")[2]
        headers = {"Message-ID": make_msgid(domain=domain), **(headers or {})}
        message = EmailMultiAlternatives(
            storable(subject), storable(body), sender, recipients, headers=headers
        )
        for attachment in attachments:
            _attach(message, attachment)
        if attachments and all(attachment.content_id for attachment in attachments):
            message.mixed_subtype = "related"  # type: ignore[attr-defined]
        if html is not None:
            message.attach_alternative(storable(html), "text/html")
        content = message.message().as_bytes(linesep="\r\n")  # type: ignore[call-arg]
        envelope = [sanitize_address(address, "utf-8") for address in (sender, *recipients)]
    except Exception:  # The standard library's header parser raises many types.
        raise NotSent("The email has an address or a subject that is not valid.") from None
    if not message.recipients():
        raise NotSent("The email has no recipient.")
    stop = stop or Stop()

    def once() -> list[str]:
        attempt = Attempt("the mail server")
        return attempt.wait(lambda: in_thread(lambda: _deliver(message, envelope, content, attempt)), stop)

    return retrying(once, stop)


def _attach(message: EmailMultiAlternatives, attachment: Attachment) -> None:
    if not attachment.content_id:
        message.attach(attachment.name, attachment.content, attachment.media_type)
        return
    picture = MIMEImage(attachment.content, attachment.media_type.partition("/")[2])
    picture.add_header("Content-ID", f"<{attachment.content_id}>")
    picture.add_header("Content-Disposition", "inline", filename=attachment.name)
    message.attach(picture)


def _deliver(
    message: EmailMultiAlternatives, envelope: list[str], content: bytes, attempt: Attempt
) -> list[str]:
    backend: Any = get_connection()
    if isinstance(backend, SmtpBackend) and not settings.EMAIL_URL:
        raise NotSent("No mail server is set up. The operator must set EMAIL_URL.")
    try:
        backend.open()
        attempt.sending()
        if isinstance(backend, SmtpBackend) and backend.connection:
            # Django's own sending would not tell us of recipients that were refused.
            return list(backend.connection.sendmail(envelope[0], envelope[1:], content))
        backend.send_messages([message])
        return []
    except smtplib.SMTPAuthenticationError:
        raise NotSent("The mail server refused our password. The operator must mend EMAIL_URL.") from None
    except smtplib.SMTPRecipientsRefused as error:
        refusal = _refusal(max(code for code, _ in error.recipients.values()))
        raise refusal(f"The mail server refused {', '.join(error.recipients)}. Nothing was sent.") from None
    except (smtplib.SMTPSenderRefused, smtplib.SMTPDataError) as error:
        if error.smtp_code < 400:
            raise attempt.failure("its answer made no sense") from None
        raise _refusal(error.smtp_code)(
            f"The mail server refused the email (code {error.smtp_code})."
        ) from None
    except OSError:
        raise attempt.failure("the connection was cut" if attempt.sent else "it is unreachable") from None
    finally:
        # The outcome is settled, and a slow goodbye must not change it.
        in_thread(lambda: _close(backend))


def _refusal(code: int) -> type[NotSent]:
    """In SMTP, a code from 400 to 499 means "not now"."""
    return Busy if 400 <= code < 500 else Rejected


def _close(backend: Any) -> None:
    with suppress(OSError):
        backend.close()
