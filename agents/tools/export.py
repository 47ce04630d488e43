import tempfile
from typing import Any, Literal

from django.conf import settings

from agents.harness.results import Found, Result, Results
from agents.harness.tools import Arguments, Tool, ToolCall, ToolReply
from agents.tools.calculation.lookup import result_of
from agents.tools.combine import Combine
from agents.tools.exporting.spool import Spool
from agents.tools.exporting.writing import WRITERS
from agents.tools.shelf import Shelf, reply_with
from agents.tools.whole import WholeResults, query_again
from workspace.artifacts.models import Artifact
from workspace.artifacts.names import with_ending
from workspace.common.provenance import Provenance
from workspace.common.text import counted
from workspace.runtime.stop import Stop


class ExportArguments(Arguments):
    result: str
    format: Literal["xlsx", "csv"] = "xlsx"
    name: str = "export"


class Export(Tool[ExportArguments]):
    name = "export"
    description = "Save a stored result, such as r1, as a file to download. A CUT one is queried again for all its rows."
    arguments = ExportArguments

    def __init__(self, results: Results, shelf: Shelf, stop: Stop) -> None:
        self._results, self._shelf, self._stop = results, shelf, stop

    def run(self, arguments: ExportArguments, call: ToolCall) -> Found | ToolReply:
        result = result_of(self._results, arguments.result)
        file = self._shelf.saved(call.id) or self._make(result, arguments, call.id)
        rows, lacks = file.details["rows"], file.details["incomplete"]
        warning = f" It is INCOMPLETE: {lacks}. Tell the user." if lacks else ""
        reply = reply_with([file], f"It has {counted(rows, 'row')}.{warning}")
        if not result.truncated:
            return reply
        # No result holds this count yet, and the answer may want to cite it.
        return Found(
            source=self.name,
            query={"result": result.id, "file": file.ref},
            columns=["rows_in_file"],
            rows=[[rows]],
            provenance=Provenance(unbacked_count=True),
            shown=reply.text,
            data=reply.data,
        )

    def _make(self, result: Result, arguments: ExportArguments, key: str) -> Artifact:
        self._shelf.check_room()
        with tempfile.TemporaryFile() as rows, tempfile.TemporaryFile() as content:
            spool = Spool(rows, settings.DESCANT_EXPORT_ROWS, settings.DESCANT_FILE_BYTES, self._stop)
            lacks = self._fill(spool, result)
            WRITERS[arguments.format](spool, content, self._shelf.member.tenant.timezone)
            content.seek(0)
            # In the name too, which the user sees whatever the model says.
            name = with_ending("INCOMPLETE " * bool(lacks) + (arguments.name or "export"), arguments.format)
            details: dict[str, Any] = {"result": result.id, "rows": spool.count, "incomplete": lacks}
            return self._shelf.save(key, name, content, details)

    def _fill(self, spool: Spool, result: Result) -> str | None:
        """Returns why rows are missing, if any are."""
        found: Found = result
        spool.place(result.columns)
        whole = WholeResults(self._results, self._shelf, self._stop)
        if result.truncated and result.source == Combine.name:
            from agents.tools.calculation.database import select  # DuckDB is slow to load.

            zone = self._shelf.member.tenant.timezone
            found = select(result.query, whole, self._stop, zone, settings.DESCANT_EXPORT_ROWS)
        if found.truncated and found.source != Combine.name:
            cut = query_again(result, whole, self._shelf, spool)
        else:
            cut = not all(spool.add(found.columns, row) for row in found.rows) or found.truncated
        if cut:
            return (
                f"a limit on exports was reached after {counted(spool.count, 'row')}, so export it in parts"
            )
        if found.provenance.partial_count or found.provenance.partial_columns:
            return "it was worked out from a result that was cut"
        return None
