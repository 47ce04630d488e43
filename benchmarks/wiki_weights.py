"""Fits the weights of schema search, for wiki_retrieval."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

TOP = 10
STEPS = 20
#: Keeps a weight finite where a signal alone tells every answer.
RIDGE = 0.05

#: A source and a table.
Name = tuple[str, str]
Array = np.ndarray[Any, Any]


@dataclass(frozen=True)
class Case:
    database: str
    #: A row of signals for each table that the question needs, and for each other.
    needed: Array
    others: Array
    #: False if nothing at all spoke for a needed table.
    is_findable: bool

    @classmethod
    def of(cls, database: str, tables: Mapping[Name, Sequence[float]], gold: set[Name]) -> Self:
        signals, is_needed = np.array(list(tables.values())), np.array([name in gold for name in tables])
        return cls(database, signals[is_needed], signals[~is_needed], gold <= tables.keys())

    def without(self, signal: int) -> Self:
        return replace(
            self, needed=np.delete(self.needed, signal, 1), others=np.delete(self.others, signal, 1)
        )


def fit(cases: Sequence[Case]) -> Array:
    """A conditional logit, by Newton's method: each needed table should beat all that aren't needed."""
    contests = [case.others - table for case in cases for table in case.needed]
    weights = np.zeros(contests[0].shape[1])
    for _ in range(STEPS):
        slope, curvature = RIDGE * weights, RIDGE * np.eye(len(weights))
        for leads in contests:
            scores = leads @ weights
            chances = np.exp(scores - np.logaddexp.reduce(scores, initial=0))
            mean = chances @ leads
            slope = slope + mean
            curvature = curvature + (leads.T * chances) @ leads - np.outer(mean, mean)
        step = np.linalg.solve(curvature, slope)
        weights -= step / max(
            1, 3 * math.sqrt(abs(step @ slope) / len(contests))
        )  # A full first step overshoots.
    return weights


def found_with(cases: Sequence[Case], weights: Sequence[float] | Array) -> int:
    """A tie counts against the needed table."""
    return sum(
        case.is_findable
        and len(case.needed) + (case.others @ weights >= min(case.needed @ weights)).sum() <= TOP
        for case in cases
    )


def held_out(cases: Sequence[Case]) -> int:
    return sum(
        found_with(
            [case for case in cases if case.database == database],
            fit([case for case in cases if case.database != database]),
        )
        for database in {case.database for case in cases}
    )
