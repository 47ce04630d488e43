"""The three people of each agency. descant.yaml gives them their rights."""

import json

from django.conf import settings

from config.home import generated_secret
from config.ops.demo.company import AGENCIES
from workspace.tenants.models import Member, Tenant

#: Widest first, each with what they may see.
PEOPLE = {
    "owner": "Sees all of {agency}.",
    "manager": "Sees only {properties}, with their rents and repairs.",
    "agent": "Sees only {properties}, without repairs or the rents that residents pay.",
}


def address_of(person: str, slug: str) -> str:
    return f"{person}@{slug}.example"


def members_of(tenant: Tenant) -> dict[str, Member]:
    return {person: tenant.members.get(email=address_of(person, tenant.slug)) for person in PEOPLE}


def password() -> str:
    """Theirs is on the sign-in page, so it is not the superuser's."""
    return generated_secret(settings.DESCANT_HOME / "demo_people")[:16]


def offered(tenant: Tenant) -> str:
    """The value of DESCANT_DEMO_LOGINS."""
    agency = next(each for each in AGENCIES if each.slug == tenant.slug)
    names = dict(enumerate(agency.properties, agency.id * 100 + 1))
    logins = []
    for person, member in members_of(tenant).items():
        theirs = [names[id] for id in member.attributes.get("properties", ())]
        properties = " and ".join(filter(None, [", ".join(theirs[:-1]), *theirs[-1:]]))
        sees = PEOPLE[person].format(agency=agency.name, properties=properties)
        logins.append({"name": person, "email": member.email, "password": password(), "sees": sees})
    return json.dumps(logins)
