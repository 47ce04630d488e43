"""Checks an answer against the stored results, and gives it its citations."""

import re
from dataclasses import dataclass
from typing import Any

from agents.harness.results import Results
from agents.runs.results import describe_result

CITED_ROWS = 100
_CITATION = re.compile(r"( ?)\[(r\d+(?:\s*[,;]\s*r\d+)*)\]")


@dataclass(frozen=True)
class Checked:
    #: The data of the `finalize` event.
    answer: dict[str, Any]
    #: What the brain should mend.
    faults: list[str]


def check(text: str, results: Results) -> Checked:
    ids = dict.fromkeys(id for _, group in _CITATION.findall(text) for id in re.findall(r"r\d+", group))
    cited = {id: result for id in ids if (result := results.get(id))}

    def keep_the_real(citation: re.Match[str]) -> str:
        real = "".join(f"[{id}]" for id in re.findall(r"r\d+", citation[2]) if id in cited)
        return citation[1] + real if real else ""

    answer = {
        "answer": _CITATION.sub(keep_the_real, text),
        "citations": [describe_result(result, CITED_ROWS) for result in cited.values()],
        "figures": [],
    }
    return Checked(answer, [f"There is no result {id}." for id in ids if id not in cited])
