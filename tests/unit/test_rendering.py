import re

import pytest

from agents.api.rendering import render
from agents.harness.figures import check
from agents.harness.figures.locating import cells_with
from agents.runs.answer.checking import as_event
from tests.unit.figures.support import result

FILE = f"/d/{'a' * 40}/chart.png"
SALES = result(["shop", "sold", "price_cents"], [["North", 42, 1250], ["South", 42, 900], ["East", 7, 100]])


def buttons(answer, question=""):
    html = render(as_event(check(answer, {"r1": SALES}, [question])))
    assert not re.search("[\ue000-\ue002\\\\]", html)
    return re.findall(r'<button class="([a-z ]+)"[^>]*>(.*?)</button>', html)


@pytest.mark.parametrize(
    "written",
    [
        "<script>alert(1)</script>",
        '<button class="figure" data-figure="0">1</button>',
        "[a](javascript:alert(1))",
        "[a](data:text/html,x)",
        "[a](/admin/logout/)",
        "[a](//remote.example)",
        "![a](https://remote.example/a.png)",
        "![a](//remote.example/a.png)",
        "![a](data:image/png;base64,AAAA)",
        "![a][b]\n\n[b]: https://remote.example/a.png",
        f"![a](/d/{'a' * 40}/..)",
        "\ue0000\ue0019\ue002 &#xE000;0&#57345;9",
        '```"><script>\n<script>\n```',
    ],
)
def test_an_answer_can_add_no_element_and_load_nothing(written):
    assert not re.search(r'<(script|button|img)|href="(?!https:)', render({"answer": written}))


def test_a_picture_comes_from_this_server_whatever_host_it_names():
    html = render({"answer": f'![a "chart"](https://remote.example{FILE})'})
    assert f'<img src="{FILE}" alt="a &quot;chart&quot;">' in html
    assert "remote.example" not in html


@pytest.mark.parametrize(
    ("answer", "figure"),
    [
        ("We sold **42** [r1].", "42"),
        ("We sold `42` [r1].", "42"),
        ("It costs \\$12.50 [r1].", "$12.50"),
        ("| Shop | Sold |\n|---|--:|\n| North | 42 [r1] |", "42"),
        ("In 2042, order 42 came, and we sold 42 [r1].", "42"),
    ],
)
def test_a_figure_becomes_a_button(answer, figure):
    assert buttons(answer) == [("figure", figure), ("citation", "r1")]


def test_an_unverified_figure_is_told_from_a_verified_one():
    assert buttons("We sold 42 and lost 55 [r1].")[:2] == [("figure", "42"), ("figure unverified", "55")]


@pytest.mark.parametrize(
    ("answer", "cells"),
    [
        ("South sold 42 [r1].", [(1, 1)]),
        ("Two shops sold 42 [r1].", [(0, 1), (1, 1)]),
        ("It costs $12.50 [r1].", [(0, 2)]),
        ("There are 3 shops [r1].", []),
    ],
)
def test_a_figure_leads_to_its_cells(answer, cells):
    assert list(check(answer, {"r1": SALES}, []).figures[-1].cells) == cells


def test_a_figure_that_was_stored_without_its_cells_still_leads_to_some():
    assert cells_with("42", SALES) == [(0, 1), (1, 1)]
    stored = {"answer": "We sold 42.", "figures": [{"text": "42", "verified": True}]}
    assert 'data-figure="0" type="button">42<' in render(stored)


def test_an_invented_figure_beside_a_month_is_marked_and_clickable():
    assert buttons("In May 31 leads came, and 55 in all, but we sold 7 [r1].")[:3] == [
        ("figure unverified", "31"),
        ("figure unverified", "55"),
        ("figure", "7"),
    ]
