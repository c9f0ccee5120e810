"""The threshold sweep that every metric shares."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unspoof.errors import UnspoofError

Floats = NDArray[np.float64]


def validated(scores: ArrayLike) -> Floats:
    """One class's scores as a vector, refusing what would give a meaningless rate."""
    values = np.asarray(scores, dtype=np.float64).ravel()
    if not values.size:
        raise UnspoofError("a metric needs at least one score of each class")
    if not np.isfinite(values).all():
        raise UnspoofError("scores must be finite, but some are NaN or infinite")
    return values


def sweep(*classes: ArrayLike) -> tuple[Floats, list[Floats]]:
    """Every threshold, and the share of each class at or below it.

    The first threshold rejects nothing. Trials that tie are rejected together, so no result
    depends on their order.
    """
    ordered = [np.sort(validated(scores)) for scores in classes]
    thresholds = np.concatenate([[-np.inf], np.unique(np.concatenate(ordered))])
    return thresholds, [np.searchsorted(s, thresholds, side="right") / len(s) for s in ordered]


def equal_error(miss: Floats, false_accept: Floats) -> Floats:
    """The mean of the two rates where they first come closest, along the last axis."""
    closest = np.abs(miss - false_accept).argmin(axis=-1, keepdims=True)
    return np.take_along_axis((miss + false_accept) / 2, closest, axis=-1)[..., 0]
