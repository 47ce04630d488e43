"""What a metric's definition may say, and what checking it against its source adds."""

import json
from typing import Annotated, Any, Self, get_args

from pydantic import Field, StringConstraints, model_validator

from datasources.metrics import formulas
from datasources.stores.aggregates import EVERY_ROW, PERIOD_END, PERIOD_START, Aggregation, Function, Path
from datasources.stores.policy import Name, Policy, PolicyError, Strict, Text, Where

FUNCTIONS: tuple[Function, ...] = get_args(Function)
NAME = r"[^\W\d]\w{0,63}"
#: The column of a result that holds each period's first date.
PERIOD = "period"
MAX_DIMENSIONS = 30
MAX_CHARS = 20_000

Synonyms = Annotated[tuple[Text, ...], Field(max_length=50)]
#: SQL text; in MongoDB a field or an aggregation expression; in Milvus a field.
Expression = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | dict[str, Any]


class Dimension(Strict):
    #: A column, or foreign keys and then a column.
    path: Name
    synonyms: Synonyms = ()
    #: By code. They replace the policy's.
    labels: Annotated[dict[Text, Text], Field(max_length=500)] = {}

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, data: Any) -> Any:
        return {"path": data} if isinstance(data, str) else data


class Definition(Strict):
    description: Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)] = ""
    synonyms: Synonyms = ()
    #: For display. It scales nothing.
    unit: Annotated[str, StringConstraints(strip_whitespace=True, max_length=20)] = ""
    formula: Annotated[str, StringConstraints(max_length=formulas.MAX_CHARS)] | None = None
    source: Name | None = None
    table: Name | None = None
    query: str | dict[str, Any] | None = None
    sum: Expression | None = None
    count: Expression | None = None
    count_distinct: Expression | None = None
    average: Expression | None = None
    min: Expression | None = None
    max: Expression | None = None
    median: Expression | None = None
    where: Where | None = None
    time: Name | None = None
    by: Annotated[
        dict[Annotated[str, StringConstraints(pattern=f"^{NAME}$")], Dimension],
        Field(max_length=MAX_DIMENSIONS),
    ] = {}

    @property
    def function(self) -> Function:
        return next(name for name in FUNCTIONS if getattr(self, name) is not None)

    @property
    def edges(self) -> set[str]:
        """The ends of a period that its query names. With any, it is worked out for each period on its own."""
        return {slot for slot in (PERIOD_START, PERIOD_END) if slot in json.dumps(self.query)}

    @property
    def aggregation(self) -> Aggregation:
        """Over all of its rows."""
        expression = getattr(self, self.function)
        return Aggregation(
            table=self.table,
            query=self.query,
            function=self.function,
            expression=expression,
            where=self.where,
        )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.model_dump_json()) > MAX_CHARS:
            raise PolicyError(f"a definition has at most {MAX_CHARS:,} characters")
        if self.formula is None:
            self._check_aggregate()
        elif others := sorted(self.model_fields_set - {"formula", "description", "synonyms", "unit"}):
            raise PolicyError("a formula takes its rows, time and dimensions from its metrics", others[0])
        else:
            formulas.parse(self.formula)
        return self

    def _check_aggregate(self) -> None:
        if not self.source:
            raise PolicyError("give a `source`, or a `formula` of other metrics")
        if bool(self.table) == bool(self.query):
            raise PolicyError("give exactly one of `table` and `query`")
        if len([name for name in FUNCTIONS if getattr(self, name) is not None]) != 1:
            raise PolicyError(f"give exactly one of {', '.join(FUNCTIONS)}")
        if self.function != "count" and getattr(self, self.function) == EVERY_ROW:
            raise PolicyError("only `count` takes `*`", self.function)
        if PERIOD in self.by:
            raise PolicyError("a result has a column of this name already", "by", PERIOD)
        if "{period." in self.model_dump_json(include={"where", *FUNCTIONS}):
            raise PolicyError(f"only a `query` can hold {PERIOD_START} and {PERIOD_END}")


class Reads(Strict):
    """What a query reads. A member may use it only if they can see all of it."""

    #: Each with the columns, or dotted paths inside them.
    tables: dict[str, tuple[str, ...]] = {}

    def are_shown_by(self, policy: Policy) -> bool:
        for table, paths in self.tables.items():
            rule, narrowing = policy.rule(table), (policy.group or {}).get(table)
            if not rule or any(
                not rule.shows(path) or (narrowing and narrowing.withholds(path)) for path in paths
            ):
                return False
        return True


class PlannedDimension(Strict):
    path: Path
    #: With those of the metric itself.
    reads: Reads
    #: The table and column whose values it has, and so whose labels.
    origin: tuple[str, str] | None = None


class Plan(Strict):
    """Empty for a formula."""

    time: Path | None = None
    by: dict[str, PlannedDimension] = {}
    reads: Reads = Reads()
