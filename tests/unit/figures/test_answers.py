from tests.support.labelled_figures import load, score


def test_every_absent_figure_is_caught_and_few_right_ones_are_flagged():
    cases = load()
    assert len({case["answer"] for case in cases}) >= 200
    total = score(cases)
    assert total.missed == []
    assert total.passes, total.flagged
