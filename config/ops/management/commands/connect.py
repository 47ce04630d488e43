import re
from argparse import ArgumentParser
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from config.ops.console.drafts import as_yaml
from config.ops.console.progress import showing_steps
from config.ops.errors import SetupError
from config.ops.management.base import OpsCommand
from datasources.stores.drafting.drafter import draft_policy
from datasources.stores.kinds import SCHEMES, kind_of, survey_class
from datasources.stores.policy import PolicyError


class Command(OpsCommand):
    help = "Read a store and print a draft of its entry under `sources`. Nothing is saved."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("url", help="postgresql://…, mongodb://…/DATABASE, or http(s)://… for Milvus")
        parser.add_argument("--name", help="the source's name; by default the database's")
        parser.add_argument("--tenant-column", metavar="COLUMN", help="the column that says whose row it is")

    def handle(
        self, *args: Any, url: str, name: str | None, tenant_column: str | None, **options: Any
    ) -> None:
        if not (kind := kind_of(url)):
            raise SetupError(
                f"The URL must start with one of: {', '.join(f'{each}://' for each in SCHEMES)}."
            )
        try:
            parts = urlsplit(url.removeprefix("jdbc:"))
        except ValueError:
            raise SetupError("The URL can't be used: its host or password needs percent-encoding.") from None
        name = name or re.sub(r"\W+", "_", parts.path, flags=re.ASCII).strip("_")[:64] or kind
        try:
            with showing_steps(name) as show:
                draft = draft_policy(partial(survey_class(kind), url), tenant_column, show)
        except PolicyError as error:
            raise SetupError(f"The URL can't be used: {error}") from None
        if "@" in parts.netloc or "password" in parts.query.lower():
            url = "${" + re.sub(r"\W|^(?=\d)", "_", name).upper() + "_URL}"
        print(as_yaml(name, kind, url, draft))
