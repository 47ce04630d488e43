"""One member's access to metrics, for one request."""

from dataclasses import replace
from datetime import date
from functools import partial
from uuid import UUID
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils import timezone

from datasources.metrics.library import Usable, library_of
from datasources.stores.aggregates import Aggregation, Aggregator, Cell, aggregator_of
from datasources.stores.executor import run_query
from datasources.stores.probes import Run
from datasources.stores.protocol import Rows
from datasources.stores.scopes import Scope, scopes_of
from workspace.common.errors import Forbidden
from workspace.runtime.stop import Stop
from workspace.tenants.models import Member

#: A request may take this many times as long as one query, however many it makes.
TIME_IN_QUERIES = 2


class Reader:
    """Make a new one for each request, so that it has the member's present rights."""

    def __init__(
        self, member: Member, stop: Stop | None = None, run_id: UUID | None = None, actor: str = ""
    ) -> None:
        scopes, seconds = scopes_of(member), TIME_IN_QUERIES * settings.DESCANT_QUERY_SECONDS
        if not member.active:
            raise Forbidden("This member has been removed.")
        self.member = scopes[0].member if scopes else member
        self.library = library_of(scopes)
        self.today: date = timezone.now().astimezone(ZoneInfo(self.member.tenant.timezone)).date()
        self._scopes = {scope.source.name: scope for scope in scopes}
        stop = stop or Stop(seconds, f"the time limit of {seconds:g} s was reached")
        self._run_query = partial(run_query, stop=stop, run_id=run_id, actor=actor)

    def scope_of(self, part: Usable) -> Scope:
        return self._scopes[str(part.definition.source)]

    def totals(self, part: Usable, aggregation: Aggregation) -> Rows:
        aggregator, run, zone = self._tools_for(part)
        return aggregator.totals(run, replace(aggregation, zone=zone))

    def cells(self, part: Usable, aggregation: Aggregation, sets: list[tuple[int, ...]]) -> list[Cell]:
        aggregator, run, zone = self._tools_for(part)
        return aggregator.cells(run, replace(aggregation, zone=zone), sets)

    def _tools_for(self, part: Usable) -> tuple[Aggregator, Run, str]:
        scope = self.scope_of(part)
        return aggregator_of(scope.source.kind), partial(self._run_query, scope), scope.timezone
