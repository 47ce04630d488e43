import pytest

from workspace.runtime.stop import Stop, Stopped


def test_a_part_ends_with_the_whole():
    whole = Stop()
    with whole.within(600) as part, pytest.raises(Stopped, match="cancelled"):
        whole.set("cancelled")
        part.sleep(600)


def test_a_part_has_the_earlier_deadline_and_ends_alone():
    whole = Stop(100)
    with whole.within(600) as long, whole.within(0, "too slow") as short:
        assert long.remaining <= 100 and short.reason == "too slow"
        long.set("done with it")
    assert whole.reason is None


def test_a_part_learns_at_once_what_a_refresh_finds():
    whole = Stop()
    whole.refresh = lambda: whole.set("taken over")
    with whole.within(600) as part:
        part.refresh()
        assert part.reason == "taken over"
