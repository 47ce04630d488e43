"""Backlogs of seeded runs, while processes and servers are killed or frozen and the model fails."""

import argparse
import random

from agents.evals.scripted import PROFILES
from tests.support.chaos import FAULTS, Chaos
from tests.support.throwaway import leads_apart, throwaway_stack

RESUMES_WITHIN_SECONDS = 30
#: The first two are the defaults. Each of a clone's two calls may be cut off twice, which could rightly take 90 s.
SETTINGS = {"DESCANT_LEASE_SECONDS": 8, "DESCANT_SELECTION_SECONDS": 2, "DESCANT_CLONE_SECONDS": 100}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--backlog", type=int, default=100, help="how many runs are sent at once for each fault"
    )
    parser.add_argument("--tenants", type=int, default=2, help="with two, half of the runs wait for a place")
    parser.add_argument("--profile", choices=PROFILES, default="live")
    parser.add_argument("--only", choices=FAULTS, nargs="+", default=sorted(FAULTS))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with (
        throwaway_stack(**SETTINGS) as (stack, _),
        leads_apart(stack, options.tenants),
    ):
        stack.start("worker2")
        stack.model.profile = PROFILES[options.profile]
        chaos = Chaos(stack, options.seed, frozen_seconds=12, tenants=options.tenants, clones=8, patience=600)
        slowest = 0.0
        for name in random.Random(options.seed).sample(options.only, len(options.only)):
            seconds = chaos.round(name, options.backlog)
            print(f"{name}: afterwards, no step went over {seconds:.1f} s without a worker", flush=True)
            slowest = max(slowest, seconds)
        problems = chaos.problems()
    if slowest > RESUMES_WITHIN_SECONDS:
        problems.append(f"Work must resume within {RESUMES_WITHIN_SECONDS} s.")
    print(
        f"{len(chaos.runs)} runs, {chaos.model_faults} failed model calls, {len(stack.mail.messages)} emails; "
        f"work resumed within {slowest:.1f} s; {len(problems)} problems"
    )
    raise SystemExit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
