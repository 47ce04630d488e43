from collections.abc import Callable
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from agents.harness.results import Found
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from datasources.stores.errors import Refused, StoreError, Unavailable
from datasources.stores.executor import run_query
from datasources.stores.kinds import store_class
from datasources.stores.scopes import scope_of
from workspace.common.errors import Forbidden
from workspace.runtime.stop import Stop
from workspace.tenants.members import RightsChanged
from workspace.tenants.models import Member

SOURCE = "database connected"


class QueryArguments(Arguments):
    source: str = Field(description="The source's name.")
    query: str | dict[str, Any] = Field(
        description="SQL text, or an object: see the notes on that source's kind."
    )


class Query(Tool[QueryArguments]):
    name = "query"
    description = (
        "Run one read-only query on a source. It sees only this customer's rows, so add no filter for that. "
        "The rows are stored under an id such as r3; you get the id and the first rows. "
        "Count, sum, round and rank in the query."
    )
    arguments = QueryArguments
    only_reads = True
    needs = SOURCE

    def __init__(
        self,
        member: Member,
        run_id: UUID,
        stop: Stop,
        max_rows: int,
        only_source: str = "",
        *,
        reusable: Callable[[str], Found | None] = lambda fingerprint: None,
    ) -> None:
        """`reusable` finds rows with a given fingerprint that are fresh enough to spare the query."""
        self._member, self._run_id, self._stop = member, run_id, stop
        self._max_rows, self._only_source, self._reusable = max_rows, only_source, reusable

    def run(self, arguments: QueryArguments, call: ToolCall) -> Found | ToolReply:
        try:
            return self.found(source := self._allowed(arguments.source), arguments.query)
        except Unavailable as error:
            return ToolReply(
                f"The source `{source}` is unavailable, and another query won't help. Say so. {error}", True
            )
        except StoreError as error:
            return ToolReply(
                f"{'Refused' if isinstance(error, Refused) else 'The query failed'}: {error}", True
            )

    def found(self, source: str, query: Any, basis: Literal["query", "verified"] = "query") -> Found:
        """Raises NotFound, a StoreError, Stopped or RightsChanged."""
        scope = scope_of(self._member, source)
        if scope.member.rights.stamp != self._member.rights.stamp:
            raise RightsChanged  # The rows would be stored under the wrong stamp.
        fingerprint = scope.fingerprint(query, self._max_rows)
        if earlier := self._reusable(fingerprint):
            return earlier
        rows = run_query(scope, query, max_rows=self._max_rows, stop=self._stop, run_id=self._run_id)
        provenance = store_class(scope.source.kind).provenance(query, rows.columns)
        provenance = provenance.model_copy(update={"basis": basis})
        return Found(source=source, query=query, provenance=provenance, fingerprint=fingerprint, **vars(rows))

    def _allowed(self, source: str) -> str:
        if self._only_source and source != self._only_source:
            raise Forbidden(
                f"You can query only `{self._only_source}`. Say in your report what else is needed."
            )
        return source
