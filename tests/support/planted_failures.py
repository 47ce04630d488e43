"""Runs in which five causes of failure are planted among healthy questions, stray bad ratings and one grumbler."""

import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import yaml

from agents.evals.scripted import Fail
from tests.support.scripts import finalize, first_cells, query

DATA = Path(__file__).parents[1] / "data" / "insights"
PERIODS = [
    "last month",
    "last week",
    "this year",
    "in March",
    "in Q2",
    "yesterday",
    "last quarter",
    "in 2025",
]
PEOPLE = 40
#: How many runs each cause has, of 500.
SIZES = (34, 26, 20, 14, 10)
GRUMBLES, STRAY_SHARE = 25, 0.07


@dataclass(frozen=True)
class Turn:
    question: str
    person: int
    cause: str = ""
    fails: str = ""
    comment: str = ""


def turns(name, count=500, seed=1):
    data, chance = yaml.safe_load((DATA / f"{name}.yaml").read_text()), random.Random(seed)

    def worded(text):
        return text.format(period=chance.choice(PERIODS), place=chance.choice(data["places"]))

    found = [
        Turn(
            worded(chance.choice(cause["asks"])),
            chance.randrange(PEOPLE),
            cause["name"],
            cause["fails"],
            chance.choice(cause.get("comments", [""])),
        )
        for cause, size in zip(data["causes"], SIZES, strict=True)
        for _ in range(size)
    ]
    found += [Turn(worded(data["grumble"]), 0, fails="down") for _ in range(GRUMBLES)]
    while len(found) < count:
        fails = (
            chance.choice(["down", "down", "unverified", "failed"]) if chance.random() < STRAY_SHARE else ""
        )
        found.append(Turn(worded(chance.choice(data["fine"])), chance.randrange(PEOPLE), fails=fails))
    chance.shuffle(found)
    return found


def playing(fails, prompt):
    """Every turn runs the same query, so that nothing but its question and its trouble tells a cause."""
    if fails == "failed":
        return Fail(400, "Planted.")
    if fails == "decline":
        return finalize("I don't have data on that.")
    if not prompt.calls_so_far:
        return query(
            "SELECT door_code FROM properties" if fails == "refused" else "SELECT count(*) FROM leads"
        )
    if fails == "refused":
        return finalize("That is not something I may show you.")
    return finalize("It is 7,654 [r1]." if fails == "unverified" else f"It is {first_cells(prompt)[0]}.")


def found_among(groups):
    """The causes that make up most of a group. Each group is a list of its turns' causes."""
    leading = [(Counter(group).most_common(1)[0], len(group)) for group in groups]
    return {cause for (cause, count), size in leading if cause and count > size / 2}
