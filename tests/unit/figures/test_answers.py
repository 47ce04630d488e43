from tests.support.labelled_figures import load, score, score_free_form, score_generated


def test_every_absent_figure_is_caught_and_few_right_ones_are_flagged():
    cases = load()
    assert len({case["answer"] for case in cases}) >= 200
    total = score(cases)
    assert total.missed == []
    assert total.passes, total.flagged


def test_generated_answers_pass_and_their_spoilt_twins_do_not():
    total = score_generated(range(200))
    assert (total.flagged, total.missed) == ([], [])


def test_free_form_answers_pass_and_most_of_their_spoilt_twins_do_not():
    total = score_free_form()
    assert total.flagged == [] and len(total.missed) <= 0.15 * total.pairs, total.missed
