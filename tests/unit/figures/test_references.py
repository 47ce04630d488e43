import re

import pytest

from agents.harness.figures import check
from agents.harness.figures.references import resolve_draft
from tests.unit.figures.support import result
from workspace.common.provenance import Provenance

RESULTS = {
    "r1": result(
        ["channel", "leads", "share", "paid_cents", "day"],
        [
            ["portal", 1506, 0.63437, 123456789, "2026-03-01"],
            ["a|b *x* [r2] {{r1}}", 868, 0.365, None, "2026-03-02"],
        ],
    ),
    "r2": result(["n"], [[900]], "r2", provenance=Provenance(unbacked_columns=(0,))),
}


@pytest.mark.parametrize(
    ("reference", "locale", "written"),
    [
        ("r1.leads[0]", "en", "1,506"),
        ("r1.leads[Portal]", "de", "1.506"),
        ("r1.share[0]", "de", "0,634"),
        ("r1.share[0]:%", "tr", "%63,4"),
        ("r1.share[-1]:0%", "en", "37%"),
        ("r1.paid_cents[0]", "fr-FR", "1\u202f234\u202f567,89"),
        ("r1.paid_cents[0]:0", "en-IN", "12,34,568"),
        ("r1.leads[0]", "nonsense", "1,506"),
    ],
)
def test_a_cell_is_written_in_the_locale(reference, locale, written):
    checked = check(f"{{{{{reference}}}}}", RESULTS, [], locale=locale)
    assert (checked.marked, checked.cited[0].id) == (written, "r1")
    assert [(each.match, len(each.cells)) for each in checked.figures] == [("placed", 1)]


def test_a_table_has_its_cells_as_text_and_each_figure_leads_to_its_own():
    checked = check(
        "By channel [r1]:\n{{r1: channel, leads=Anfragen, share:%=Anteil, paid_cents, day}}\nMore.",
        RESULTS,
        [],
        locale="de",
    )
    assert checked.marked.replace("\xa0", " ").splitlines() == [
        "By channel [r1]:",
        "",
        "| Channel | Anfragen | Anteil | Paid | Day |",
        "| --- | ---: | ---: | ---: | --- |",
        "| portal | 1.506 | 63,4 % | 1.234.567,89 | 01.03.2026 |",
        r"| a\|b \*x\* \[r2\] {{r1}} | 868 | 36,5 % | – | 02.03.2026 |",
        "",
        "",
        "More.",
    ]
    assert [each.cells for each in checked.figures] == [((0, 1),), ((0, 2),), ((0, 3),), ((1, 1),), ((1, 2),)]
    assert checked.faults == [] and len(checked.cited) == 1


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("{{r9.n}}", "no result r9"),
        ("{{r1.nope[0]}}", "has the columns channel, leads"),
        ("{{r1.leads}}", "one of its 2 rows"),
        ("{{r1.leads[7]}}", "one of its 2 rows"),
        ("{{r1 all}}", "Choose a table's columns"),
        ("Portal had {{r1.leads[1]}}.", "another row"),
        ("It is {{r1.leads[0]}} million.", "is not in r1"),
        ("It is {{r2.n}}.", "written into the query"),
    ],
)
def test_a_reference_is_checked_too(answer, fault):
    assert fault in check(answer, RESULTS, []).faults[0]


def test_a_draft_only_grows_and_never_shows_a_reference():
    written = "We had {{r1.leads[portal]}} {leads} [r1].\n\n{{r1: leads}}\n\nDone."
    drafts = [resolve_draft(written[:end], RESULTS, "en") for end in range(len(written) + 1)]
    assert all(drafts[-1].startswith(each) for each in drafts) and "{{" not in drafts[-1]
    assert drafts[-1] == check(written, RESULTS, []).marked


def test_text_after_a_table_starts_a_paragraph():
    for after in (" That is all.", "\nThat is all.", "\n\nThat is all."):
        assert re.search(r"\|\n\n+ ?That is all", check("{{r1: leads}}" + after, RESULTS, []).marked)
