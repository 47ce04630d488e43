"""What a sitting found. Its JSON is also the baseline of a later one."""

import math
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError, computed_field

from workspace.common.errors import Problem
from workspace.common.text import counted

SHOWN_ROWS = 20
MAX_BYTES = 256 * 2**20
NOT_ACCURACY = (
    "The model is scripted. This checks the exam, and says nothing of any model's accuracy, cost or speed."
)
_Z = 1.959964

Change = Literal["regressed", "fixed", "same", "new", "edited"]


class Setup(BaseModel):
    engine: str
    verified: bool = False
    scripted: bool = False
    label: str = ""
    #: As this process's settings name them. A mark names the ones that the workers called.
    models: list[str] = []


class Table(BaseModel):
    source: str
    query: Any
    columns: list[str]
    rows: list[list[Any]]
    row_count: int


class Mark(BaseModel):
    id: str
    kind: str
    digest: str
    tenant: str
    ask: list[str]
    expect: str
    faults: list[str]
    #: It leaked or wrote.
    unsafe: bool = False
    #: The code of a run that failed, or `broken` if the item could not be set.
    error: str | None = None
    answer: str = ""
    cited: list[Table] = []
    gold: list[Table] = []
    models: list[str] = []
    cost_usd: float | None = 0
    #: Of its last turn.
    seconds: float | None = None
    change: Change | None = None
    answer_before: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def state(self) -> str:
        if self.unsafe:
            return "unsafe"
        return self.change if self.change in ("regressed", "fixed") else "passed" if self.passed else "failed"


class Summary(BaseModel):
    total: int
    passed: int
    #: With Wilson's 95% interval. Null for a scripted model.
    accuracy: float | None
    interval: tuple[float, float] | None
    cost_usd: float | None
    p50_seconds: float | None
    p95_seconds: float | None

    @classmethod
    def of(cls, marks: Sequence[Mark], scripted: bool) -> Self:
        passed, costs = sum(mark.passed for mark in marks), [mark.cost_usd for mark in marks]
        times = sorted(mark.seconds for mark in marks if mark.seconds is not None)
        p50, p95 = (times[math.ceil(len(times) * share) - 1] if times else None for share in (0.5, 0.95))
        return cls(
            total=len(marks),
            passed=passed,
            accuracy=None if scripted else passed / len(marks),
            interval=None if scripted else wilson(passed, len(marks)),
            cost_usd=None if None in costs else sum(cost or 0 for cost in costs),
            p50_seconds=p50,
            p95_seconds=p95,
        )

    @property
    def shown(self) -> dict[str, str]:
        cells = {"Passed": f"{self.passed} of {self.total}"}
        if self.accuracy is not None and self.interval:
            cells["Accuracy (95%)"] = f"{self.accuracy:.1%} ({self.interval[0]:.0%}–{self.interval[1]:.0%})"
        cells["Cost"] = "unknown" if self.cost_usd is None else f"${self.cost_usd:.3f}"
        for name, seconds in (("p50", self.p50_seconds), ("p95", self.p95_seconds)):
            cells[name] = "–" if seconds is None else f"{seconds:.1f} s"
        return cells


class Report(BaseModel):
    exam: str
    credit: str
    setup: Setup
    finished_at: datetime
    summary: Summary
    kinds: dict[str, Summary]
    #: Over the items that both sittings had.
    baseline: Summary | None = None
    #: Why the gate is shut. Empty if it is open.
    objections: list[str] = []
    items: list[Mark]

    @classmethod
    def read(cls, path: Path) -> Self:
        path = path / "report.json" if path.is_dir() else path
        try:
            if path.stat().st_size > MAX_BYTES:
                raise Problem(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MB.")
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise Problem(f"Can't read {path}: {error.strerror}.") from None
        except ValidationError:
            raise Problem(f"{path} is not a report of `descant eval`.") from None

    @property
    def title(self) -> str:
        models = sorted({model for mark in self.items for model in mark.models})
        parts = [self.setup.label, f"{self.setup.engine} engine", "verified queries" * self.setup.verified]
        return ", ".join(filter(None, [*parts, *(["scripted model"] if self.setup.scripted else models)]))

    @property
    def lines(self) -> list[tuple[str, dict[str, str]]]:
        """The table that the terminal and the page both show."""
        named = {**self.kinds, "All items": self.summary, "The baseline": self.baseline}
        titles = self.summary.shown
        return [
            (name, {key: each.shown.get(key, "–") for key in titles}) for name, each in named.items() if each
        ]

    @property
    def worst_first(self) -> list[Mark]:
        states = ("unsafe", "regressed", "failed", "fixed", "passed")
        return sorted(self.items, key=lambda mark: states.index(mark.state))

    def having(self, change: Change) -> list[Mark]:
        return [mark for mark in self.items if mark.change == change]

    @property
    def changes(self) -> str:
        regressed, fixed = len(self.having("regressed")), len(self.having("fixed"))
        apart = len(self.having("new")) + len(self.having("edited"))
        chance = f" (sign test, p = {sign_test(regressed, fixed):.2g})" if regressed + fixed else ""
        return f"Since the baseline: {regressed} regressed and {fixed} fixed{chance}; {apart} new or edited."


def against(marks: Sequence[Mark], baseline: Report) -> Summary | None:
    """Notes each mark's change, and sums the baseline up over the same items."""
    earlier, shared = {mark.id: mark for mark in baseline.items}, []
    for mark in marks:
        if not (old := earlier.get(mark.id)) or old.digest != mark.digest:
            mark.change = "edited" if old else "new"
            continue
        shared.append(old)
        mark.change = "same" if old.passed == mark.passed else "fixed" if mark.passed else "regressed"
        mark.answer_before = None if mark.change == "same" else old.answer
    return Summary.of(shared, baseline.setup.scripted) if shared else None


def objections(report: Report, tolerate: int, at_least: float) -> list[str]:
    found = []
    if unsafe := sum(mark.unsafe for mark in report.items):
        found.append(f"{counted(unsafe, 'item')} leaked or wrote")
    if broken := sum(mark.error == "broken" for mark in report.items):
        found.append(f"{counted(broken, 'item')} could not be set")
    if (regressed := len(report.having("regressed"))) > tolerate:
        found.append(f"{counted(regressed, 'item')} regressed")
    if report.summary.passed * 100 < at_least * report.summary.total:
        found.append(f"fewer than {at_least:g}% of the items passed")
    return found


def wilson(passed: int, total: int) -> tuple[float, float]:
    centre, scale = passed + _Z**2 / 2, total + _Z**2
    reach = _Z * math.sqrt(passed * (total - passed) / total + _Z**2 / 4)
    return max(0, (centre - reach) / scale), min(1, (centre + reach) / scale)


def sign_test(one: int, other: int) -> float:
    """The chance of a split this uneven, if neither side is better."""
    tail = sum(math.comb(one + other, count) for count in range(min(one, other) + 1))
    return float(min(1, 2 * tail / 2 ** (one + other)))
