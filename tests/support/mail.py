"""A real SMTP server on a free loopback port."""

from collections import Counter
from contextlib import contextmanager
from email import message_from_bytes, policy

from config import addresses
from config.ops.demo import mail
from tests.support.stand_ins import Holdable


class Mailbox(Holdable):
    def __init__(self):
        self.url = ""
        #: `email.message.EmailMessage`s, and the recipients that each was really delivered to.
        self.messages, self.recipients = [], []
        self.refused = set()
        #: By recipient, how many more times it says to come back later.
        self.deferrals = Counter()
        #: Hang up after taking a message, without confirming it.
        self.cut = False

    @property
    def settings(self):
        """For `override_settings`. Another process needs only EMAIL_URL."""
        return {"EMAIL_URL": self.url, **addresses.email(self.url)}

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.deferrals[address]:
            self.deferrals[address] -= 1
            return "451 Try again later"
        if address in self.refused:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        await self.wait_while_held()
        if self.cut:
            server.transport.abort()
        return "250 OK"


@contextmanager
def smtp_server(tls=None):
    mailbox = Mailbox()
    with mail.smtp_server(mailbox, tls) as mailbox.url:
        yield mailbox
