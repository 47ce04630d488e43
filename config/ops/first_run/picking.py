"""Finds the pilot's tenant among those that the database has."""

from contextlib import closing
from dataclasses import dataclass, replace

from django.utils.text import slugify

from config.ops.console.connecting import Target
from config.ops.errors import SetupError
from config.ops.first_run.questions import Questions
from datasources.stores.drafting.draft import Draft
from workspace.common.text import listed, shorten, words_of
from workspace.common.zones import find_zone

#: A tenant beyond these is found by its key, but not by its name.
MOST_READ = 20_000
SHOWN = 8
_NAMES = (["name"], ["display", "name"], ["company", "name"], ["title"], ["slug"], ["subdomain"])
_ZONES = (["time", "zone"], ["timezone"], ["tz"])


@dataclass(frozen=True)
class Pilot:
    key: str
    name: str
    zone: str

    @property
    def slug(self) -> str:
        return slugify(self.name)[:40].strip("-_") or "pilot"

    def __str__(self) -> str:
        return f"{shorten(self.name, 60)} ({self.key})"


def pick(target: Target, draft: Draft, questions: Questions, wanted: str | None, zone: str | None) -> Pilot:
    if not (known := _tenants(target, draft)) and not wanted:
        raise SetupError("The database has no tenant's rows yet, so there is nothing to ask about.")
    if not wanted:
        questions.tell("\nSome of your tenants:")
        for each in known[:SHOWN]:
            questions.tell(f"  {each}")
        wanted = questions.text("Which shall the pilot be? Give a name or a key")
    if not wanted:
        raise SetupError(f"Name a tenant with --tenant, by its name or key. For example: {known[0]}.")
    found = [each for each in known if each.key == wanted]
    found = found or [each for each in known if each.name.casefold() == wanted.casefold()]
    found = found or _tenants(target, draft, key=wanted)
    if len(found) != 1:
        keys = listed([each.key for each in found])
        trouble = f"Several tenants are called that: {keys}." if found else "No tenant has that name or key."
        if not questions.attended:
            raise SetupError(f"--tenant: {trouble}")
        questions.tell(trouble)
        return pick(target, draft, questions, None, zone)
    return replace(found[0], zone=_zone_of(found[0], questions, zone))


def _zone_of(pilot: Pilot, questions: Questions, given: str | None) -> str:
    usual = find_zone(pilot.zone) or "UTC"
    while not (zone := find_zone(given or questions.text("In which time zone do its days begin?", usual))):
        if given:
            raise SetupError("--timezone takes a name such as Europe/Berlin.")
        questions.tell("That is no zone. Give a name such as Europe/Berlin.")
    return zone


def _tenants(target: Target, draft: Draft, key: str | None = None) -> list[Pilot]:
    assert draft.keys_in
    name, column = draft.keys_in
    with closing(target.open_survey(draft.policy, [key] if key else [])) as survey:
        table = next(each for each in survey.tables() if each.name == name)
        # In any other table, a name is not the tenant's.
        described = table.types if draft.tenant == f"{name}.{column}" else {}
        title, zone = (
            next((each for words in kind for each in described if words_of(each) == words), column)
            for kind in (_NAMES, _ZONES)
        )
        where = [rule] if (rule := draft.rules[name].where) else []
        rows = survey.read(name, [column, title, zone], MOST_READ, where, [key] if key else None).rows
    return list(
        dict.fromkeys(
            Pilot(key, str(called) if called and title != column else f"Tenant {key}", str(clock))
            for key, called, clock in rows
            if isinstance(key, str)
        )
    )
