"""Why a figure has no cell, and what the model can do about it. A cell is suggested only if it is surely the one."""

from collections.abc import Sequence
from decimal import Decimal

from agents.harness.figures.columns import Column
from agents.harness.figures.evidence import Evidence
from agents.harness.figures.findings import Finding, Objection, cell_in_words

#: A cell this close is the figure, badly rounded.
_SLIP = Decimal("0.01")


def objection_to(finding: Finding, cited: Sequence[Evidence], *, is_the_only_one: bool) -> Objection:
    """`is_the_only_one`: no other figure relies on its results."""
    claim, near = finding.claim, finding.near
    kinds = {hit.kind: hit.column.result.id for each in near for hit in each.hits(claim)}
    counted = [
        each for each in near if each.has_as_many_rows(claim) and not each.result.provenance.unbacked_count
    ]
    if cut := kinds.get("cut") or next(
        (each.result.id for each in near if each.is_cut and each.has_as_many_rows(claim)), ""
    ):
        return Objection(
            f"rests on a cut result ({cut})", "It is not the total: count or aggregate in the query."
        )
    if "literal" in kinds:
        return Objection(
            f"comes from a number written into the query of {kinds['literal']}, not from data",
            "Query for it, or compute it from result cells.",
        )
    for hit in (hit for each in near for hit in each.hits(claim, in_any_unit=True) if "data" not in kinds):
        return Objection(
            f"is in another unit than its cell in {hit.column.result.id}",
            f"{cell_in_words(hit.column, min(hit.rows))}, which is {hit.column.unit_in_words()}.",
        )
    if counted:
        return Objection(
            f"is only the number of rows in {counted[0].result.id}, which are not what the text counts",
            f"Its columns are {', '.join(counted[0].result.columns[:10])}. Count it in a query, or leave it out.",
        )
    if not near:
        return Objection("cites no stored result", "Cite the result that holds it, as [r1], or leave it out.")
    reason = f"is not in {' or '.join(each.result.id for each in near[:5])}"
    if meant := _cell_meant(finding, is_the_only_one):
        return Objection(reason, f"{cell_in_words(*meant)}. Use that if it is what you mean.")
    if other := next((each for each in cited if any(hit.kind == "data" for hit in each.hits(claim))), None):
        return Objection(reason, f"{other.result.id} has it: cite that beside it, if it is the same thing.")
    return Objection(
        reason, "Copy it from a cell, work it out with `compute` and cite that, or leave it out."
    )


def _cell_meant(finding: Finding, is_the_only_one: bool) -> tuple[Column, int] | None:
    """The one cell that the text names, or else one that the figure very nearly equals."""
    number, named, close = finding.claim.number, [], []
    for evidence in finding.near:
        measures = [each for each in evidence.columns if each.is_measure and each.origin.data]
        count = len(evidence.result.rows)
        rows = finding.named_rows.get(evidence.result.id, range(count))
        columns = [each for each in measures if each in finding.named_columns]
        if not columns and len(measures) == 1 and (is_the_only_one or len(rows) < count):
            columns = measures
        # A share or a change that the model worked out in its head is not the named column's value.
        columns = [each for each in columns if bool(number.percent) == each.is_a_share and not number.sign]
        named += [(columns[0], min(rows))] if len(columns) == len(rows) == 1 else []
        for column in measures:
            target = number.readings[0] * finding.claim.signs[0] * (100 if column.is_in_cents else 1)
            near = (
                its_rows
                for value, its_rows in column.nearest(target)
                if abs(value - target) <= abs(value) * _SLIP
            )
            close += [(column, row) for its_rows in near for row in its_rows[:2] if row in rows]
    found = named if len(named) == 1 else close
    return found[0] if len(found) == 1 else None
