"""What a member, or the agent for them, may say about a schedule."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from agents.harness.tools import Arguments
from datasources.integrations.email.integration import ADDRESS_PATTERN


def _address(text: str) -> str:
    if not re.fullmatch(ADDRESS_PATTERN, text):
        raise ValueError("expected a bare address, such as ana@example.com")
    return text


Address = Annotated[str, Field(max_length=254), AfterValidator(_address)]


class When(Arguments):
    cron: str = Field("", description="Five fields, such as `0 8 * * 1`. Give this, every_minutes or at.")
    every_minutes: int | None = None
    at: str = Field("", description="Once, as 2027-01-31T08:00.")
    timezone: str = Field("", description="By default the user's.")


class ScheduleForm(When):
    prompt: str = Field("", max_length=4000, description="What to ask each time, complete in itself.")
    title: str = Field("", max_length=80, description="A few words, for its emails' subject.")
    condition: str = Field("", max_length=500, description="Deliver only when this holds.")
    email_to: list[Address] = Field([], max_length=20)
    slack: bool = False
    webhook_url: str = Field("", max_length=2000)


class ChangeForm(ScheduleForm):
    paused: bool = False


class PreviewForm(When):
    after: str = ""
    count: int = Field(3, ge=1, le=500)
