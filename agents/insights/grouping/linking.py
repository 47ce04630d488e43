"""Average linkage. The mean similarity of two sets of vectors is the product of their means, so a set can be
one weighted point. SciPy's takes no weights, and would cost each worker more memory than all of this."""

from collections.abc import Sequence

import numpy as np

from agents.insights.grouping.features import Vectors

THRESHOLD = 0.38


def linked(points: Vectors, weights: Sequence[int], threshold: float = THRESHOLD) -> list[list[int]]:
    """The points' positions, in sets. Sets are joined, the most alike first, while they are alike enough."""
    alike, sizes = points @ points.T, list(weights)
    np.fill_diagonal(alike, -np.inf)
    sets = {at: [at] for at in range(len(points))}
    nearest = alike.argmax(axis=1)
    rows = np.arange(len(points))
    while (best := alike[rows, nearest]).max() >= threshold:
        kept = int(best.argmax())
        gone = int(nearest[kept])
        joined = (alike[kept] * sizes[kept] + alike[gone] * sizes[gone]) / (sizes[kept] + sizes[gone])
        alike[kept], alike[:, kept] = joined, joined
        alike[gone], alike[:, gone] = -np.inf, -np.inf
        sizes[kept] += sizes[gone]
        sets[kept] += sets.pop(gone)
        # A mean is never above both of its parts, so no other point's nearest has changed.
        stale = ((nearest == kept) | (nearest == gone)) & (best >= threshold)
        nearest[stale] = alike[stale].argmax(axis=1)
    return list(sets.values())
