"""What the generators of SQL share: the toy database's columns, and seeded choices among them."""

import random
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

#: The columns of each table by type. A "mark" holds digits for tenant 1, ZZB for tenant 2 and ZZN for nobody.
TABLES = {
    "leads": {
        "int": ["id", "property_id", "tenant_id"], "number": ["budget"], "text": ["name", "source", "email"],
        "time": ["created_at", "replied_at"], "mark": ["ref"],
    },
    "properties": {"int": ["id", "parent_id", "tenant_id"], "text": ["name", "city", "country_code"]},
    "units": {"int": ["id", "property_id", "bedrooms"], "number": ["rent"], "mark": ["floor"]},
    "leases": {"int": ["id", "unit_id"], "number": ["monthly"], "time": ["starts", "ends"], "mark": ["ref"]},
    "events": {"int": ["id", "lead_id", "tenant_id"], "text": ["kind"], "time": ["at"]},
    "open_leads": {"int": ["id", "property_id", "tenant_id"], "text": ["name"]},
    "countries": {"int": [], "text": ["code", "name"]},
    "campaigns": {"int": ["id"], "text": ["name"]},
    # These have the rules of meanings.yaml.
    "visits": {
        "int": ["id", "lead_id", "tenant_id", "status"], "time": ["at", "booked_at", "opens_at"], "mark": ["ref"],
        "json": ["details"],
    },
    "remarks": {"int": ["id", "about_id"], "text": ["about_type"], "time": ["at"], "mark": ["ref"]},
    "kinds": {"int": ["id"], "text": ["name"]},
    "steps": {"int": ["id", "kind_id"], "mark": ["ref"]},
    "people": {"int": ["id"], "text": ["name"]},
    "meters": {"int": ["id", "property_id", "divisor"], "mark": ["ref"]},
    "notices": {"int": ["id"], "time": ["at"]},
    "ledger": {"int": ["id", "tenant_id"], "mark": ["ref"]},
}  # fmt: skip
KEYED = {"leads", "properties", "units", "leases", "campaigns", "visits", "remarks", "people"}
FAVOURED = ["leads", "units", "leases", "visits", "visits", "remarks"]


@dataclass
class Source:
    alias: str
    sql: str
    columns: dict[str, list[str]]
    keyed: bool = False


@dataclass
class SqlGenerator(ABC):
    seed: int
    tenant: int
    tables: dict[str, dict[str, list[str]]] = field(default_factory=lambda: TABLES)
    _aliases: int = 0
    _ctes: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._random = random.Random(self.seed)

    @abstractmethod
    def query(self) -> str: ...

    def _chance(self, probability: float) -> bool:
        return self._random.random() < probability

    def _pick(self, options: list[str]) -> str:
        return self._random.choice(options)

    def _kind(self, sources: list[Source]) -> str:
        return self._pick([kind for source in sources for kind in source.columns])

    def _columns(self, sources: list[Source], kind: str) -> list[str]:
        return [f"{source.alias}.{name}" for source in sources for name in source.columns.get(kind, ())]

    def _column(self, sources: list[Source], kind: str) -> str:
        return self._pick(self._columns(sources, kind) or [f"length({sources[0].alias}.code)"])
