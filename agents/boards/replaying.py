"""Works out a recipe under one member's present rights."""

import json
import re

from django.conf import settings
from django.utils import timezone

from agents.boards.outcomes import NoRows, Outcome
from agents.boards.picks import picks_of
from agents.boards.recipes import CombineStep, ComputeStep, MetricStep, QueryStep, Recipe
from agents.harness.results import Found, Result
from agents.metrics.results import values_found
from agents.tools.calculation.sheet import calculate
from agents.tools.lists import with_lists
from datasources.metrics.models import Metric
from datasources.metrics.reading import TIME_IN_QUERIES, Reader
from datasources.metrics.values import UnknownValue
from datasources.stores.errors import Refused, StoreError, Unavailable, UnfitAttribute
from datasources.stores.executor import run_query
from datasources.stores.kinds import store_class
from datasources.stores.scopes import Scope, scopes_of
from workspace.common.errors import Problem
from workspace.common.text import storable
from workspace.runtime.stop import Stop, Stopped
from workspace.tenants.models import Member


def longest_seconds() -> float:
    return float(TIME_IN_QUERIES * settings.DESCANT_QUERY_SECONDS)


def replay(recipe: Recipe, member: Member, stop: Stop) -> Outcome:
    started = timezone.now()
    try:
        with stop.within(longest_seconds()) as soon:
            found = _Replay(recipe, member, soon).rows()
    except NoRows as error:
        return Outcome(at=started, reason=error.reason, cause=storable(error.cause))
    return Outcome(
        at=started,
        columns=found.columns,
        rows=found.rows,
        truncated=found.truncated,
        provenance=found.provenance,
    )


class _Replay:
    """It stands in for a conversation's results, so that `combine` and `compute` run as they did there."""

    def __init__(self, recipe: Recipe, member: Member, stop: Stop) -> None:
        self._recipe, self._member, self._stop = recipe, member, stop
        self._zone = member.tenant.timezone
        self._results: dict[str, Result] = {}

    def get(self, result_id: str) -> Result | None:
        return self._results.get(result_id)

    def rows(self) -> Result:
        """Raises NoRows."""
        for name in self._recipe.steps:
            is_shown = name == self._recipe.last
            found = self._found(
                name, settings.DESCANT_RESULT_ROWS if is_shown else settings.DESCANT_CODE_ROWS
            )
            if found.truncated and not is_shown:  # A total over it would be wrong.
                raise NoRows("too_many_rows")
            self._results[name] = Result(id=name, **vars(found))
        return self._results[self._recipe.last]

    def _found(self, name: str, max_rows: int) -> Found:
        try:
            match step := self._recipe.steps[name]:
                case MetricStep():
                    return self._metric(step)
                case QueryStep():
                    return self._query(step, max_rows)
                case CombineStep():
                    from agents.tools.calculation.database import select  # DuckDB is slow to load.

                    return select(step.query, self, self._stop, self._zone, max_rows)
                case ComputeStep():
                    return self._computed(step)
        except UnfitAttribute as error:
            raise NoRows("attribute", str(error)) from None
        except Unavailable as error:
            raise NoRows("unavailable", str(error)) from None
        except Stopped:
            raise NoRows("too_slow") from None
        except (Problem, StoreError) as error:
            raise NoRows("broken", str(error)) from None

    def _metric(self, step: MetricStep) -> Found:
        reader, request = Reader(self._member, self._stop), step.request
        if unusable := set(request.metrics) - reader.library.metrics.keys():
            is_defined = Metric.objects.filter(name__in=unusable).count() == len(unusable)
            raise NoRows("rights" if is_defined else "broken")
        for metric in map(reader.library.get, request.metrics):
            if not {*request.by, *request.filters} <= metric.dimensions.keys():
                raise NoRows("rights")
        try:
            return values_found(reader, request.request(reader.today), settings.DESCANT_QUERY_ROWS)
        except UnknownValue as error:
            raise NoRows("rights" if self._member.group_id else "no_such_value", str(error)) from None

    def _query(self, step: QueryStep, max_rows: int) -> Found:
        scope = next((each for each in scopes_of(self._member) if each.source.name == step.source), None)
        if not scope:
            raise NoRows("rights")
        query = with_lists(scope, step.query, self)
        try:
            rows = run_query(scope, query, max_rows=max_rows, stop=self._stop)
        except (Unavailable, UnfitAttribute):
            raise
        except StoreError as error:
            # The guard accepted this query when it was pinned, so what it refuses now is out of sight.
            if isinstance(error, Refused) or _names_the_unseen(scope, step):
                raise NoRows("rights", str(error)) from None
            raise
        provenance = store_class(scope.source.kind).provenance(query, rows.columns)
        provenance = provenance.model_copy(update={"basis": "query"})
        return Found(source=step.source, query=step.query, provenance=provenance, **vars(rows))

    def _computed(self, step: ComputeStep) -> Found:
        if picks_of(step.query, self) != step.picks:
            raise NoRows("moved")
        # No number counts as the user's own here, so each that was typed is marked as a literal.
        return calculate(step.query, self, [], self._zone)


def _names_the_unseen(scope: Scope, step: QueryStep) -> bool:
    return bool(scope.unseen_names and re.search(scope.unseen_names, json.dumps(step.query), re.IGNORECASE))
