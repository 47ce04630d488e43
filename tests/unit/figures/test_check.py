import random

import pytest

from agents.harness.figures import check
from tests.unit.figures.support import result

RESULTS = {
    "r1": result(["n"], [[1000]]),
    "r2": result(["n"], [[77]], "r2"),
    "r3": result(["id"], [[at] for at in range(1, 501)], "r3", truncated=True),
}


def test_a_dangling_citation_is_removed_and_its_figure_fails():
    checked = check("You have 900 leads [r9].", RESULTS, [])
    assert (checked.text, checked.marked) == ("You have 900 leads.", "You have 900 (unverified) leads.")
    assert checked.cited == [] and "no result r9" in checked.faults[0]


def test_citations_are_normalized():
    checked = check("77 of 1,000 [r2, r9; R1].", RESULTS, [])
    assert checked.text == "77 of 1,000 [r2][r1]."
    assert [one.id for one in checked.cited] == ["r2", "r1"]
    assert [(each.text, each.result) for each in checked.figures] == [("77", "r2"), ("1,000", "r1")]


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("900 leads [r1].", "r1 has 1000 as `n`"),
        ("77 of 1,000 leads [r1]. More in [r2].", "r2 has it"),
        ("77 leads.", "cites no stored result"),
        ("500 leads [r3].", "cut result"),
    ],
)
def test_faults_say_how_to_mend(answer, fault):
    assert fault in check(answer, RESULTS, []).faults[0]


@pytest.mark.parametrize(
    "answer",
    [
        "**2025** leads",
        "2025 high-value leads",
        "2025 MQLs",
        "Leads: 2025",
        "| Leads |\n|-|\n| 2025 |",
        "The last 900 leads",
    ],
)
def test_a_count_cannot_pass_for_a_year_or_a_selection(answer):
    assert check(f"{answer} [r1]", {"r1": result(["day"], [["2025-03-17"]])}, []).faults


@pytest.mark.parametrize(
    "answer",
    [
        "2025 sales were 1,000",
        "From 3/1 to 3/17",
        "In the last 24h",
        "Every Monday at 8, by email",
        "Here are 3 things to try",
        "The top 10% of leads",
    ],
)
def test_what_is_no_claim(answer):
    assert check(f"{answer} [r1]", RESULTS, []).faults == []


def test_faults_are_few():
    assert len(check(" and ".join(f"${at}" for at in range(40)), RESULTS, []).faults) == 10


def test_marks_leave_markdown_whole():
    marked = check("| a | **$9.5k** | `12` | **13 leads** | 4h | [r1]", RESULTS, []).marked
    assert marked == (
        "| a | **$9.5k** (unverified) | `12` (unverified) | **13 (unverified) leads** | 4h (unverified) | [r1]"
    )


def test_the_users_numbers_are_not_claims():
    assert check("77 have a budget of $5,000 [r2].", RESULTS, ["Who has a 5k budget?"]).faults == []


def test_honest_rounding_passes_and_a_changed_value_does_not():
    chance = random.Random(5)
    forms = ["{:,.2f}", "${:,.0f}", "**{:.1f}**", "€{:,.2f}", "`{:.2f}`"]
    for _ in range(300):
        value, form = chance.uniform(3000, 10 ** chance.randint(4, 9)), chance.choice(forms)
        results = {"r1": result(["n"], [[chance.choice([value, repr(value), {"a": [f"It is {value}."]}])]])}
        for shift, verified in ((0, True), (chance.choice([-2, 2, value]), False)):
            [figure] = check(f"We made {form.format(value + shift)} [r1].", results, []).figures
            assert figure.verified == verified


def test_any_text_is_checked_and_only_gains_marks():
    chance = random.Random(7)
    pieces = [*"0019,.-–%$*_`|\n #ke:/(٣²İ\x00", "[r1]", "[r9]", " million", "two ", "May ", "about ", "2025"]
    for _ in range(1500):
        checked = check("".join(chance.choices(pieces, k=25)), RESULTS, [])
        assert checked.marked.replace(" (unverified)", "") == checked.text


@pytest.mark.parametrize("piece", ["1", "1,", "1 ", "a", "a-", "*", "_", "[r1]", "| 1 ", "one ", "1.", " "])
def test_long_repetitive_text_is_checked(piece):
    text = piece * (6000 // len(piece))
    checked = check(text + " [r1]", {"r1": result(["text"], [[text]])}, [text])
    assert checked.marked.replace(" (unverified)", "") == checked.text
    assert [cited.id for cited in checked.cited] == ["r1"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Top 5 channels of the last 30 days?", "Conversion was 30%"),
        ("Top 5 channels of the last 30 days?", "Each cost $5"),
        ("Who converts above 12%?", "We got 12 leads"),
        ("Leads on 12 March?", "We got 12 leads"),
        ("Leads on 2026-03-12?", "We got 12 leads"),
    ],
)
def test_a_number_of_the_question_excuses_nothing_of_another_kind(question, answer):
    assert check(f"{answer} [r1].", RESULTS, [question]).faults


def test_a_remembered_number_is_excused_only_on_its_own_topic():
    remembered = ["Our office is at 12 High Street.\nThe monthly target is 250."]
    assert check("That is short of your target of 250 [r2].", RESULTS, [], remembered).faults == []
    assert len(check("We got 250 leads and 12 viewings [r2].", RESULTS, [], remembered).faults) == 2


@pytest.mark.parametrize("cell", ["PT2H35M", "PT2H35M12.5S", 155, 9300, 2.583, "2 hours 35 minutes"])
def test_a_duration_is_one_figure(cell):
    results = {"r1": result(["wait"], [[cell]])}
    for written, verified in (("2h 35m", True), ("2 hours and 35 minutes", True), ("2h 45m", False)):
        [figure] = check(f"The wait is {written} [r1].", results, []).figures
        assert (figure.text, figure.verified) == (written, verified)


def test_one_in_four_is_a_share_and_a_total_row_may_say_100_percent():
    results = {"r1": result(["share", "n"], [[0.25, 40]])}
    assert check("1 in 4 signed [r1].", results, []).faults == []
    assert check("1 in 3 signed [r1].", results, []).faults
    table = "From [r1]:\n\n| Who | N | Share |\n|-|-|-|\n| {} | 40 | 100% |"
    assert check(table.format("**Total**"), results, []).faults == []
    assert check(table.format("Signed"), results, []).faults
