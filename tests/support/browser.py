"""A person in the chat, in Chromium."""

import re
import shutil
from contextlib import contextmanager

from django.contrib.auth.hashers import PBKDF2PasswordHasher
from playwright.sync_api import expect, sync_playwright

from tests.support.admin import PASSWORD

#: The limit only keeps a broken test from hanging.
PATIENCE_MS = 60_000
_LOGIN = """
    INSERT INTO auth_user (username, email, password, is_staff, is_active, is_superuser, first_name, last_name, date_joined)
    VALUES (%s, %s, %s, true, true, false, '', '', now()) ON CONFLICT DO NOTHING
"""


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    """While this is open its thread has an event loop, so the ORM and asyncio.run refuse to work there."""
    expect.set_options(timeout=PATIENCE_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path()) as browser,
    ):
        yield browser


def give_login(stack, email):
    """Straight into the database, which spares an invitation."""
    stack.sql(_LOGIN, email, email, PBKDF2PasswordHasher().encode(PASSWORD, "a-salt-for-tests-only-0123"))


class Person:
    def __init__(self, context):
        context.set_default_timeout(PATIENCE_MS)
        self.page = context.new_page()
        #: Exceptions, and whatever the Content-Security-Policy had to stop.
        self.faults = []
        self.page.on("pageerror", lambda error: self.faults.append(str(error)))
        self.page.on(
            "console", lambda line: "Content Security" in line.text and self.faults.append(line.text)
        )
        self.box = self.page.get_by_role("textbox", name="Message")
        self.turns = self.page.locator("article")
        self.answer = self.turns.last.locator(".answer")
        self.dialog = self.page.get_by_role("dialog").last
        self.activity = self.page.get_by_role("region", name=re.compile("Activity|How this was worked out"))

    def sign_in(self, email, password=PASSWORD):
        self.page.get_by_label("Email").fill(email)
        self.page.get_by_label("Password").fill(password)
        with self.page.expect_navigation():
            self.press("Sign in")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).last.click()

    def say(self, text):
        self.box.fill(text)
        expect(self.page.get_by_role("button", name="Send", exact=True)).to_be_enabled()
        self.box.press("Enter")
        expect(self.turns.last.locator(".question")).to_have_text(text)

    def sees_it_end(self, status="done"):
        expect(self.turns.last).to_have_attribute("data-status", status)

    def ask(self, text):
        self.say(text)
        self.sees_it_end()

    def close_dialog(self):
        open_now = self.page.locator("dialog").count()
        self.page.keyboard.press("Escape")
        expect(self.page.locator("dialog")).to_have_count(open_now - 1)
