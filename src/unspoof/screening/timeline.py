"""A recording's scores over time, with the stretches that are suspect."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from unspoof.estimators.calibration import Vector
from unspoof.screening.detector import Detector
from unspoof.screening.pooling import Pooled, joint_score
from unspoof.screening.scoring import RawScores
from unspoof.screening.thresholds import Thresholds


@dataclass(frozen=True)
class Stretch:
    """About three seconds of speech, or the part on one side of a suspect stretch's edge."""

    start: float
    end: float
    score: float
    suspect: bool


def timeline(
    detectors: Mapping[str, Detector],
    raw: RawScores,
    pooled: Mapping[str, Pooled],
    thresholds: Mapping[str, Thresholds],
) -> list[Stretch]:
    is_suspect = np.any([_suspect_steps(raw, pooled[n], thresholds[n]) for n in pooled], axis=0)
    edges = _edges(raw.segments, is_suspect)
    scores = [
        detectors[name].fusion.soft_clip(_means(each.steps, raw.seconds, edges))
        for name, each in pooled.items()
    ]
    spans, joint = raw.spans.tolist(), joint_score(np.column_stack(scores)).tolist()
    return [
        Stretch(spans[first][0], spans[last - 1][1], score, bool(is_suspect[first]))
        for (first, last), score in zip(pairwise(edges), joint, strict=True)
    ]


def _suspect_steps(raw: RawScores, pooled: Pooled, thresholds: Thresholds) -> NDArray[np.bool_]:
    """Those of outliers that lean to spoof; if the rest is a spoof too, its segments that do."""
    is_suspect, leaning = np.zeros(len(pooled.steps), bool), max(thresholds.lower, 0)
    for outlier in pooled.outliers:
        is_suspect[outlier.steps] = outlier.score < leaning
    rest = pooled.overall
    if 0 < is_suspect.sum() < len(is_suspect):
        rest = np.average(pooled.steps, weights=raw.seconds * ~is_suspect)
    if rest < thresholds.lower:
        edges = _edges(raw.segments, is_suspect)
        is_suspect |= np.repeat(_means(pooled.steps, raw.seconds, edges) < leaning, np.diff(edges))
    return is_suspect


def _edges(segments: NDArray[np.intp], is_suspect: NDArray[np.bool_]) -> list[int]:
    changes = np.flatnonzero((np.diff(segments) != 0) | np.diff(is_suspect)) + 1
    return [0, *changes.tolist(), len(segments)]


def _means(steps: Vector, seconds: Vector, edges: list[int]) -> Vector:
    return np.add.reduceat(steps * seconds, edges[:-1]) / np.add.reduceat(seconds, edges[:-1])
