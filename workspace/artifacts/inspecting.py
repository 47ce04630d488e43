"""What is found out about an upload's bytes. It runs in one of the `readers`."""

import io
import json
from typing import Any

from workspace.artifacts import documents
from workspace.artifacts.tables.common import Options
from workspace.artifacts.tables.decoding import decoded
from workspace.artifacts.tables.reading import read_table


def table(data: bytes, ending: str, options: Options) -> tuple[dict[str, Any], str]:
    """Its details, and its rows as JSON, which takes far less memory than the rows themselves."""
    found = read_table(data, ending, options)
    details = {"columns": found.columns, "rows": len(found.rows), "notes": found.notes}
    details |= {"options": given} if (given := options.given()) else {}
    return details, json.dumps(found.rows, separators=(",", ":"), allow_nan=False)


def document(data: bytes, ending: str) -> dict[str, Any]:
    """The details of a PDF or a text file."""
    if ending == "pdf":
        return {"pages": documents.count_pages(io.BytesIO(data))}
    decoded(data)
    return {}
