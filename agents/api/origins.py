"""What a result was made from, back to the files that the member attached."""

import json
import re
from typing import Any
from uuid import UUID

from agents.harness.results import Result
from agents.models import StoredResult
from datasources.stores.lists import PLACEHOLDER
from workspace.artifacts import reading
from workspace.tenants.models import Member

MAX_INPUTS = 40


def origins_of(result: Result, conversation_id: UUID, member: Member) -> dict[str, Any]:
    """Its inputs and theirs, nearest first, and the uploads that they or the result itself were read from."""
    stored = StoredResult.objects.filter(member.rights.covering(), conversation_id=conversation_id)
    found: dict[int, tuple[str, Any]] = {}
    latest = [(int(result.id[1:]), result.source, result.query)]
    while latest and len(found) <= MAX_INPUTS:
        found |= {number: (source, query) for number, source, query in latest}
        wanted = {
            each for number, *made in latest for each in _named_by(*made) if each < number
        } - found.keys()
        rows = stored.filter(number__in=wanted).order_by("number")[: MAX_INPUTS + 1 - len(found)]
        latest = list(rows.values_list("number", "source", "query")) if wanted else []
    refs = [query.get("file") for _, query in found.values() if isinstance(query, dict)]
    numbers = [int(ref[1:]) for ref in refs if isinstance(ref, str) and re.fullmatch(r"f[0-9]{1,9}", ref)]
    files = reading.of_member(member).filter(conversation_id=conversation_id, run_id=None, number__in=numbers)
    return {
        "inputs": [{"id": f"r{number}", "source": source} for number, (source, _) in found.items()][1:],
        "uploads": reading.describe_all(files.order_by("number")) if numbers else [],
    }


def _named_by(source: str, query: Any) -> list[int]:
    text = query if isinstance(query, str) else json.dumps(query, ensure_ascii=False).replace("\\n", " ")
    if source in ("combine", "compute"):
        return [int(number) for number in re.findall(r"\b[rR]([0-9]{1,9})\b", text)]
    return [int(match["result"][1:]) for match in PLACEHOLDER.finditer(text)]
