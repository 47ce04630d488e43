"""A short version of `benchmarks.faults`. Other tests kill workers and Redis at chosen moments."""

from tests.support.chaos import Chaos
from tests.support.throwaway import leads_apart, throwaway_stack


def test_every_run_ends_once_and_whole():
    with throwaway_stack() as (stack, _), leads_apart(stack):
        chaos = Chaos(stack, seed=1, frozen_seconds=1)
        for fault in ("restart PostgreSQL", "flush Redis", "kill web"):
            chaos.round(fault, 6)
        assert chaos.problems() == []
        assert chaos.model_faults > 0
