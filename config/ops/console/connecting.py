"""A store that an operator has named by its URL, before it is a source."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Self
from urllib.parse import urlsplit

from config.ops.console.progress import showing_steps
from config.ops.errors import SetupError
from datasources.stores.drafting.draft import Draft
from datasources.stores.drafting.drafter import OpenSurvey, draft_policy
from datasources.stores.kinds import SCHEMES, kind_of, survey_class
from datasources.stores.policy import PolicyError


@dataclass(frozen=True)
class Target:
    name: str
    kind: str
    url: str
    #: Stands for the URL in a file, if that holds credentials.
    variable: str | None

    @classmethod
    def at(cls, url: str, name: str | None) -> Self:
        if not (kind := kind_of(url)):
            raise SetupError(
                f"The URL must start with one of: {', '.join(f'{each}://' for each in SCHEMES)}."
            )
        try:
            parts = urlsplit(url.removeprefix("jdbc:"))
        except ValueError:
            raise SetupError("The URL can't be used: its host or password needs percent-encoding.") from None
        name = name or re.sub(r"\W+", "_", parts.path, flags=re.ASCII).strip("_")[:64] or kind
        is_secret = "@" in parts.netloc or "password" in parts.query.lower()
        return cls(name, kind, url, re.sub(r"\W|^(?=\d)", "_", name).upper() + "_URL" if is_secret else None)

    @property
    def url_to_write(self) -> str:
        return f"${{{self.variable}}}" if self.variable else self.url

    @property
    def open_survey(self) -> OpenSurvey:
        return partial(survey_class(self.kind), self.url)

    def draft(self, tenant_column: str | None, timestamps: str | None = None) -> Draft:
        try:
            with showing_steps(self.name) as show:
                return draft_policy(self.open_survey, tenant_column, show, timestamps)
        except PolicyError as error:
            raise SetupError(f"The URL can't be used: {error}") from None
