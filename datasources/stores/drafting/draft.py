"""A drafted policy, with all that its reader should know."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto

from datasources.stores.policy import Policy, TableRule, Way


class Topic(Enum):
    """What the operator may have to decide, the most important first."""

    TENANT = auto()
    UNPROVED = auto()
    STRAYS = auto()
    SEARCH = auto()
    DELETED = auto()
    SHARED = auto()
    UNOWNED = auto()
    HIDDEN = auto()
    FEW_COLUMNS = auto()
    LABELS = auto()
    SAMPLED = auto()
    #: Needs no decision.
    SETTLED = auto()


@dataclass(frozen=True)
class LeftOut:
    reason: str
    #: The line to uncomment, where there is one.
    rule: TableRule | None = None
    topic: Topic = Topic.UNPROVED


@dataclass
class Draft:
    rules: dict[str, TableRule] = field(default_factory=dict)
    left_out: dict[str, LeftOut] = field(default_factory=dict)
    #: By table.
    notes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: By table, ways that would also show the rows whose tenant column is empty.
    wider_ways: dict[str, tuple[Way, ...]] = field(default_factory=dict)
    #: The tables, or columns, that each topic concerns.
    subjects: dict[Topic, list[str]] = field(default_factory=lambda: defaultdict(list))
    #: What names a tenant, in words. Empty if nothing does.
    tenant: str = ""
    #: A table and its column that hold tenants' keys: the table of tenants, if there is one.
    keys_in: tuple[str, str] | None = None
    timestamps: str | None = None
    timestamps_reason: str = ""
    session: dict[str, str] = field(default_factory=dict)
    embedding_model: str | None = None

    @property
    def policy(self) -> Policy:
        """Unchecked, since it may have no table yet."""
        return Policy.model_construct(
            tables=self.rules,
            timestamps=self.timestamps,
            session=self.session,
            embedding_model=self.embedding_model,
        )

    def settle(self, table: str, outcome: TableRule | LeftOut) -> None:
        if isinstance(outcome, LeftOut):
            self.rules.pop(table, None)
            self.left_out[table] = outcome
        else:
            self.rules[table] = outcome

    def note(self, table: str, text: str, topic: Topic | None = None) -> None:
        self.notes[table].append(text)
        if topic:
            self.subjects[topic].append(table)
