"""Skill files, passages and paths."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workspace.common.errors import Problem
from workspace.common.paths import normalized
from workspace.knowledge.passages import PASSAGE_CHARS, passages_of, searchable
from workspace.knowledge.skills.library import built_in
from workspace.knowledge.skills.parsing import Skill, parse_skill

PLAIN = "---\nname: refunds\ndescription: When money goes back\n---\nAsk first.\n\n---\nThen act.\n"


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\n\n" + PLAIN.replace("---\n", "--- \n", 2),
        PLAIN.replace("name: refunds", "Name: Refunds\nmetadata: {version: 1.10}\nallowed-tools: [Read]"),
        PLAIN.replace("When money goes back", ">-\n  When money\n  goes back"),
        PLAIN.replace("name: refunds\n", ""),
    ],
)
def test_a_skill_as_people_save_it(text):
    assert parse_skill(text, "refunds") == Skill(
        "refunds", "When money goes back", "Ask first.\n\n---\nThen act."
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Just text", "must start with"),
        ("---\nname: a\n---\nText", "`description`"),
        ("---\ndescription: a: b\n---\nText", "line 2"),
        ("---\ndescription: a\n---\n", "no instructions"),
        ("---\ndescription: a\nalways: often\n---\nText", "`always`"),
        ("---\n- a\n---\nText", "keys with values"),
        ("---\ndescription: " + "[" * 5000 + "\n---\nText", "not valid YAML"),
        (PLAIN * 1000, "limit"),
        ("---\ndescription: For ticket #12 refunds\n---\nText", "in quotes"),
    ],
    ids=range(9),
)
def test_a_broken_skill_names_its_cause(text, cause):
    with pytest.raises(Problem, match=cause):
        parse_skill(text, "a")


def test_the_built_in_skills_load():
    assert {"querying-postgres", "periods", "memory", "schedules"} <= {skill.name for skill in built_in()}


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(
    st.lists(
        st.sampled_from(["# Top", "## Part", "", "```", "word " * 400, "x" * 2000, "short line"]), max_size=20
    )
)
def test_passages_are_bounded_and_lose_nothing(lines):
    texts = [passage.text for passage in passages_of("title", "\n".join(lines))]
    assert all(len(text) <= PASSAGE_CHARS + 30 for text in texts)
    whole = "".join(texts).replace("(Top, continued)", "").replace("(Part, continued)", "")
    assert "".join(whole.split()) == "".join("".join(lines).split())


def test_a_passage_knows_its_headings_but_not_comments_in_code():
    passages = passages_of("api", "# Billing\nA\n## Refunds\n```\n# not a heading\n```\n# Users\nB")
    assert [passage.title for passage in passages] == ["api: Billing", "api: Billing: Refunds", "api: Users"]


def test_names_and_unspaced_scripts_become_words():
    assert (
        searchable("channelCode HTTPStatus lead_id 客户名称")
        == "channel code http status lead id 客户 户名 名称"
    )


def test_one_spelling_of_a_path():
    assert normalized("/notes\\.//cafe\u0301.md ") == "notes/caf\u00e9.md"
