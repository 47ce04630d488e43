import pytest

from approvals import plain
from workspace.common.screening import WITHHELD, Screen

CODE = "import pandas\nframe = pandas.read_csv('results/r1.csv')\nprint(frame.rent.sum())"
SCREEN = Screen([CODE, "select name from leads"])


@pytest.mark.parametrize(
    "quoted",
    [
        "SELECT status, count(*)\nFROM leads GROUP BY 1;",
        "select count(\\*) from units",
        "with recent as (select 1) select * from recent",
        "select  name\n  from leads",
        "`select a from b`",
        "```python\nx = 1\n```",
        "```\nframe = pandas.read_csv('results/r1.csv')\n```",
        "print(frame.rent.sum())",
        '[{"$match": {"status": "won"}}, {"$count": "n"}]',
        '{"collection": "calls", "pipeline": [{"$group": {"_id": "$agent"}}]}',
    ],
)
def test_a_quoted_query_goes_and_a_draft_stops_before_it(quoted):
    text = f"I used: {quoted}\n\nThere are 30 [r1]."
    assert SCREEN.text(text) == f"I used: {WITHHELD}\n\nThere are 30 [r1]."
    assert SCREEN.certain_length(text) <= len("I used: [")


@pytest.mark.parametrize(
    "text",
    [
        "Select a plan from the list, or select one, then press Save.",
        "The SELECT tier brought $4,000 [r1], with 3 leads as (nearly) won.",
        "Its code is `LDS-4`:\n\n```\nLeeds  4\n```",
        "| Plan | Count |\n|---|---|\n| Select | 4 |",
    ],
)
def test_ordinary_words_stay(text):
    assert SCREEN.text(text) == text


def test_what_code_adds_to_an_answer_loses_its_budget_and_its_goals():
    answer = (
        "This answer is partial: the budget of $0.06 for this turn was reached before I could finish.\n\n"
        "**Missing from this answer:**\n\n- Sum rent\\_cents (pms): no column rent\n- Count (crm): down\n\n**Note:** Sent."
    )
    assert SCREEN.text(answer) == (
        "This answer is partial: a limit was reached before I could finish.\n\n**Missing from this answer:**\n\n"
        "- Something that had to be looked up in pms.\n- Something that had to be looked up in crm.\n\n**Note:** Sent."
    )


def test_an_approval_of_code_shows_its_packages_and_cannot_be_edited():
    arguments = {"language": "python", "code": CODE, "packages": ["geopy"]}
    schema = {"properties": dict.fromkeys(arguments, {})}  # noqa: RUF024
    approval = {
        "tool": "run_code",
        "arguments": arguments,
        "schema": schema,
        "decisions": ["approve", "edit"],
    }
    shown = plain.described(approval, Screen())
    assert (shown["arguments"], shown["decisions"]) == (
        {"language": "python", "packages": ["geopy"]},
        ["approve"],
    )
    assert list(shown["schema"]["properties"]) == ["language", "packages"]
