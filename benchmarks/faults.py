"""Seeded runs, ten at a time, while processes and servers are killed or frozen and the model fails."""

import argparse
import random

from tests.support.chaos import FAULTS, Chaos
from tests.support.throwaway import leads_apart, throwaway_stack

AT_ONCE = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    names = random.Random(options.seed).sample(sorted(FAULTS), len(FAULTS))
    with throwaway_stack(DESCANT_LEASE_SECONDS=8) as (stack, _), leads_apart(stack):
        stack.start("worker2")
        chaos, slowest = Chaos(stack, options.seed, frozen_seconds=12), 0.0
        for number in range(options.runs // AT_ONCE):
            silence = chaos.round(name := names[number % len(names)], AT_ONCE)
            print(f"{name}: the longest silence afterwards was {silence:.1f} s", flush=True)
            slowest = max(slowest, silence)
        problems = chaos.problems()
    print(
        f"{len(chaos.runs)} runs, {chaos.model_faults} failed model calls, {len(stack.mail.messages)} emails; "
        f"work resumed within {slowest:.1f} s; {len(problems)} problems"
    )
    raise SystemExit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
