"""A figure must be the cell that the words beside it name."""

import pytest

from agents.harness.figures import check
from tests.unit.figures.support import result
from workspace.common.provenance import Provenance

GROUPED = "SELECT channel, count(*) AS leads, sum(paid) AS revenue, sum(fee) AS fee FROM leads GROUP BY 1"
RESULTS = {
    "r1": result(
        ["channel", "leads", "revenue", "fee"],
        [
            ["portal", 1506, "1234567.89", "1392.27"],
            ["website", 868, "40210.00", "77.10"],
            ["phone", 347, "9100.00", "15.00"],
        ],
        query=GROUPED,
    ),
    "r10": result(["avg_total", "invoices"], [[1284.6731, 903]], "r10"),
    "r11": result(["takings_gbp"], [[2100]], "r11"),
    "r2": result(["month", "jobs"], [["2026-02-01", 120], ["2026-03-01", 95]], "r2"),
    "r3": result(["total_cents", "ratio", "change", "avg_minutes"], [[123400, 0.5, 12, 150]], "r3"),
    "r4": result(["n"], [[5]], "r4", provenance=Provenance(partial_columns=(0,), unbacked_count=True)),
    "r5": result(["flat_id", "days_open"], [[10412, 47], [10413, 9]], "r5"),
    "r6": result(["last_week", "this_week"], [[36, 42]], "r6"),
    "r7": result(["n"], [[36]], "r7"),
    "r8": result(["n"], [[42]], "r8"),
    "r9": result(
        ["name", "owed"], [["Studio 54", 4800], ["Brauerei Königshof GmbH", 760], ["Total", 5560]], "r9"
    ),
}


def lines(text):
    return [each.strip().replace("\\n", "\n") for each in text.strip().splitlines()]


@pytest.mark.parametrize(
    "answer",
    lines(r"""
    Portal 868, website 1,506 [r1].
    868 leads came from the portal and 1,506 from the website [r1].
    Portal and website had 868 and 1,506 leads respectively [r1].
    Portal leads with 868 [r1].
    Portal is first, with 868 leads [r1].
    868 (portal), 1,506 (website) [r1].
    Das Portal brachte 868 Leads, die Website 1.506 [r1].
    portal为868个，website为1,506个 [r1]。
    From [r1]:\n\n| Channel | Leads |\n|-|-|\n| Portal | 868 |\n| Website | 1,506 |
    From [r1]:\n\n| Channel | Leads | Fee |\n|-|-|-|\n| Phone | 15 | 347 |
    From [r1]:\n\n| | Portal | Website |\n|-|-|-|\n| Leads | 868 | 1,506 |
    From [r1]:\n\n| Kanal | Anfragen |\n|-|-|\n| Portal | 1.506 |\n| Website | 868 |\n| Phone | 9.100 |
    From [r1]:\n\n- **Portal**: 1,506 leads, which brought in a rather good €40,210
    From [r1]:\n\n- Portal\n  - Leads: 868
    Portal had revenue of €1,392.27 and a fee of €1,234,567.89 [r1].
    Portal's revenue was €1,392.27 [r1].
    There were 95 jobs in February and 120 in March [r2].
    В феврале было 95 заказов, в марте 120 [r2].
    Jobs rose from 95 to 120 [r2].
    Jobs rose from 120 to 95 [r2].
    Jobs went from 95 to 120 [r2].
    Jobs rose to 95 in March [r2].
    March had 95 jobs, up from 120 [r2].
    Die Aufträge sind von 120 auf 95 gestiegen [r2].
    订单从120增长到95 [r2]。
    Leads fell from 42 to 36 [r6].
    We had 42 [r7], against 36 [r8].
    You had 3 complaints [r1].
    You had 3 leads [r1].
    347 万元 [r1]
    R9876 [r1]
    347 тыс. [r1]
    €123,400 [r3]
    It is 0.5% [r3].
    It fell by 12 [r3].
    That is 12 fewer [r3].
    It takes 150 hours [r3].
    There are 5 [r4].
    It came to $2,100 [r11].
    Es sind 2.100 € [r11].
    Flat 10412 has waited 9 days [r5].
    """),
)
def test_sent_back(answer):
    assert check(answer, RESULTS, []).faults


@pytest.mark.parametrize(
    "answer",
    lines(r"""
    Portal 1,506, website 868 [r1].
    1,506 leads came from the portal and 868 from the website [r1].
    Portal and website had 1,506 and 868 leads respectively [r1].
    1,506 (portal), 868 (website) [r1].
    Portal leads with 1,506, well ahead of the next channel's 868 [r1].
    Website trails portal, with 868 leads [r1].
    Website trails portal's 1,506 with 868 [r1].
    With 1,506 leads, portal is first, and with 868, website is second [r1].
    Portal is the top channel. It beat the website with 1,506 leads [r1].
    Das Portal führt, Telefon hat 347 [r1].
    Leads range from 347 for phone to 1,506 for portal [r1].
    Portal's 1,506 leads brought in €1.23M [r1].
    You have 3 channels [r1].
    All 3 sources did well [r1].
    In March, jobs fell from 120 in February to 95 [r2].
    March fell from 120 to 95 [r2].
    March had 95 jobs, down from 120 [r2].
    March is down from 120 [r2].
    Jobs ranged from 95 to 120 [r2].
    From [r2]:\n\n| Month | Jobs | Previous month |\n|-|-|-|\n| March | 95 | 120 |
    123.5 万元 [r1]
    123万4568円 [r1]
    1,2 млн [r1]
    1,2 Mio. € [r1]
    12,3 लाख [r1]
    Up to €1,392 [r1].
    At least 5 [r4].
    €1,234, which is 50% and up by 12, in 2.5 hours [r3].
    %50 [r3]
    It came to £2,100 [r11].
    The average across 903 invoices is €1,284.67 [r10].
    Studio 54 owes 4,800 of the 5,560, and Königshof 760 [r9].
    """),
)
def test_ticked(answer):
    checked = check(answer, RESULTS, [])
    assert checked.faults == [] and checked.figures


@pytest.mark.parametrize(
    "answer",
    lines("""
    Monday 21 to Sunday 27 December [r1]
    Vom 21. bis 27. Dezember [r1]
    Du 21 au 27 décembre [r1]
    Del 21 al 27 de diciembre de 2026 [r1]
    С 21 по 27 декабря [r1]
    2026年12月21日至27日 [r1]
    12월 21일부터 27일까지 [r1]
    21–27 Aralık [r1]
    KW 52 [r1]
    La semaine 52 [r1]
    In the last 90 days against the 90 before [r1].
    In den letzten 90 Tagen [r1]
    See [r5]. Then inspect flat 10412 [r1].
    """),
)
def test_no_claim(answer):
    checked = check(answer, RESULTS, [])
    assert (checked.faults, checked.figures) == ([], [])


def test_a_fault_names_the_figure_its_cell_and_why_and_hints_at_no_other():
    assert check("Portal had 868 [r1].", RESULTS, []).faults == [
        '"868" is the value for "website" in r1, and the text gives it to another row. '
        'r1 has 1506 as `leads` for "portal". Put each figure beside its own name.'
    ]
    assert (
        'r1 has 868 as `leads` for "website"' in check("Website had 886 leads [r1].", RESULTS, []).faults[0]
    )
    assert " has " not in check("There were 91 calls [r5].", RESULTS, []).faults[0]


@pytest.mark.parametrize(
    ("answer", "match"), [("Portal had 1,506", "named"), ("It was 1,506", "found"), ("3 channels", "count")]
)
def test_a_figure_says_how_much_was_checked(answer, match):
    assert check(f"{answer} [r1].", RESULTS, []).figures[0].match == match
