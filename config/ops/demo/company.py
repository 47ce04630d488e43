"""An invented lettings company: two agencies on one product, and a year of their business.

Each day has its own random seed, so a day's history stays the same as the year moves on.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from random import Random
from typing import Any
from zoneinfo import ZoneInfo

Record = dict[str, Any]


@dataclass(frozen=True)
class Agency:
    id: int
    slug: str
    name: str
    timezone: str
    city: str
    leads_per_day: int
    properties: tuple[str, ...]


AGENCIES = (
    Agency(1, "harbour", "Harbour Lettings", "Europe/London", "Bristol", 9,
           ("Anchor Wharf", "Cable Yard", "Gull Point", "Ropewalk House", "The Chandlery")),
    Agency(2, "maple", "Maple Rentals", "America/Toronto", "Toronto", 6,
           ("Birchwood Lofts", "Cedar Row", "Larch Tower", "Sumac Court")),
)  # fmt: skip

CHANNELS = {"portal": 44, "website": 27, "phone": 14, "referral": 9, "walk-in": 6}
WEEKDAY_DEMAND = (1.25, 1.15, 1.1, 1.0, 0.95, 0.85, 0.7)
MONTH_DEMAND = (1.05, 0.95, 1.0, 1.0, 1.05, 1.15, 1.3, 1.4, 1.25, 0.95, 0.8, 0.65)
FIRST_NAMES = (
    "Ada Ben Cara Dev Elif Finn Gita Hugo Ines Jon Kemi Luca Mei Noor Omar Pia Ravi Sana Theo Una".split()
)
LAST_NAMES = (
    "Abbot Brook Costa Dunn Eze Frost Gill Haas Iqbal Jung Kerr Lund Moss Novak Osei Park Reyes Shah".split()
)
REPAIRS = {"plumbing": 140, "heating": 220, "electrical": 160, "appliance": 120, "locks": 80, "damp": 310}


def generate(now: datetime) -> dict[str, list[Record]]:
    """Rows by table, with nothing that happened after `now`."""
    tables: dict[str, list[Record]] = defaultdict(list)
    for agency in AGENCIES:
        tables["agencies"].append({"id": agency.id, "name": agency.name})
        today = now.astimezone(ZoneInfo(agency.timezone)).date()
        units = _buildings(agency, tables, today)
        for age in range(365, -1, -1):
            _one_day(agency, today - timedelta(days=age), units, tables, now)
    return tables


def _buildings(agency: Agency, tables: dict[str, list[Record]], today: date) -> list[Record]:
    random, units = Random(agency.slug), []
    for position, name in enumerate(agency.properties, 1):
        building = agency.id * 100 + position
        tables["properties"].append(
            {"id": building, "agency_id": agency.id, "name": name, "city": agency.city,
             "door_code": str(random.randrange(1000, 9999))}
        )  # fmt: skip
        base_rent = random.randrange(700, 1000, 25)
        for number in range(1, random.randint(24, 60)):
            bedrooms = random.choice((0, 1, 1, 2, 2, 2, 3))
            rent = base_rent + 300 * bedrooms + random.randrange(0, 150, 25)
            unit = {
                "id": building * 100 + number,
                "property_id": building,
                "bedrooms": bedrooms,
                "monthly_rent": rent,
            }
            units.append(unit)
            _tenancies(unit, tables, today)
    tables["units"] += units
    return units


def _tenancies(unit: Record, tables: dict[str, list[Record]], today: date) -> None:
    random = Random(unit["id"])
    starts = date(2020, 1, 1) + timedelta(days=random.randrange(365))
    while starts <= today:
        ends = starts + timedelta(days=random.choice((182, 364, 364, 364, 729)))
        if ends >= today - timedelta(days=365):
            rent = unit["monthly_rent"] - random.choice((0, 0, 25, 50))
            tenancy = {"unit_id": unit["id"], "starts_on": starts, "ends_on": ends, "monthly_rent": rent}
            tables["tenancies"].append({"id": len(tables["tenancies"]) + 1, **tenancy})
        starts = ends + timedelta(days=1 + int(random.expovariate(1 / 28)))


def _one_day(
    agency: Agency, day: date, units: list[Record], tables: dict[str, list[Record]], now: datetime
) -> None:
    random = Random(f"{agency.slug} {day}")
    opening = datetime.combine(day, time(7), ZoneInfo(agency.timezone))
    first_id = (day.toordinal() * 10 + agency.id) * 100
    expected = agency.leads_per_day * WEEKDAY_DEMAND[day.weekday()] * MONTH_DEMAND[day.month - 1]
    for id in range(first_id, first_id + max(1, round(random.gauss(expected, expected**0.5)))):
        _lead(agency, id, opening, units, tables, now)
    for id in range(first_id, first_id + random.choice((0, 0, 1, 1, 2))):
        category = random.choice(list(REPAIRS))
        opened = opening + timedelta(minutes=random.randrange(900))
        closed = opened + timedelta(hours=round(random.lognormvariate(4.2, 1.0)))
        cost, unit = round(REPAIRS[category] * random.uniform(0.5, 1.8), 2), random.choice(units)
        if opened <= now:
            tables["repairs"].append(
                {"id": id, "unit_id": unit["id"], "category": category, "opened_at": opened,
                 "closed_at": closed if closed <= now else None, "cost": cost if closed <= now else None}
            )  # fmt: skip


def _lead(
    agency: Agency,
    id: int,
    opening: datetime,
    units: list[Record],
    tables: dict[str, list[Record]],
    now: datetime,
) -> None:
    random = Random(id)
    if (created := opening + timedelta(minutes=random.randrange(900))) > now:
        return
    unit, channel = random.choice(units), random.choices(list(CHANNELS), list(CHANNELS.values()))[0]
    first, last = random.choice(FIRST_NAMES), random.choice(LAST_NAMES)
    viewing = created + timedelta(days=random.randint(1, 6)) if random.random() < 0.42 else None
    attended = random.random() < 0.82
    signs = viewing and attended and random.random() < (0.3 if channel == "referral" else 0.13)
    if now - created > timedelta(days=14):
        status = "signed" if signs else "lost"
    else:
        status = "viewed" if viewing and attended and viewing <= now else "contacted"
    tables["leads"].append(
        {"id": id, "agency_id": agency.id, "property_id": unit["property_id"], "name": f"{first} {last}",
         "email": f"{first}.{last}{id % 997}@mail.example".lower(), "national_id": f"X{random.randrange(10**8):08}",
         "channel": channel, "status": "new" if now - created < timedelta(hours=6) else status,
         "budget": unit["monthly_rent"] + random.randrange(-150, 250, 50), "created_at": created}
    )  # fmt: skip
    if viewing:
        outcome = "booked" if viewing > now else "attended" if attended else "no_show"
        tables["viewings"].append(
            {"id": id, "lead_id": id, "unit_id": unit["id"], "scheduled_at": viewing, "outcome": outcome}
        )
