"""From scores by step to one for the recording: that of all its speech, or of an outlying part.

A window is a run of steps. Windows of each length start at every step, so they overlap, and a fake
stretch is found wherever the segments happen to end.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from unspoof.audio.conditions import Conditions
from unspoof.estimators.calibration import Vector
from unspoof.screening.detector import Detector
from unspoof.screening.scoring import RawScores
from unspoof.screening.thresholds import DEFAULT_RATE

WINDOW_SECONDS = 3.0  # of the windows whose spread calibration measures
_SHORTEST_SECONDS, _GROWTH = 2.0, 1.4
# The share of a live speaker's variance between windows that a longer one does not average out.
_DRIFT = 0.2
# Windows overlap and their scores have heavy tails, so each second gives chance so many tries.
_TRIES_A_SECOND = 32
# A window that chance would give up to so many times too often takes the score towards zero.
_DOUBT = 32
_WINDOWS_FOR_QUARTILE, _WINDOWS_FOR_SPREAD = 4, 16
# A recording whose windows spread wider than this many times the usual may be fake in part.
_MOST_SPREAD = 1.5


@dataclass(frozen=True)
class Outlier:
    """A window that scores far below the rest. Its `confidence` is 1 once chance is ruled out."""

    steps: slice
    seconds: float
    score: float
    confidence: float


@dataclass(frozen=True, eq=False)
class Pooled:
    """One detector's calibrated scores of a channel.

    `overall` is that of all the speech. `score` is lower if the `outliers` are, which are the
    significant ones, and `conditions` are those of the speech that gave it. `steps` are unclipped.
    """

    score: float
    overall: float
    conditions: Conditions
    steps: Vector
    outliers: list[Outlier]


def pool(
    detectors: Mapping[str, Detector], raw: RawScores, false_alarms: float = DEFAULT_RATE
) -> dict[str, Pooled]:
    """A few fake seconds are not averaged away, nor is a live call suspect for its length."""
    return {name: _pool(detector, raw, name, false_alarms) for name, detector in detectors.items()}


def joint_score(scores: Vector) -> Vector:
    """Bona fide against an equal mixture of the threats on the last axis."""
    return np.log(scores.shape[-1]) - np.logaddexp.reduce(-scores, axis=-1)


def recording_score(detectors: Mapping[str, Detector], raw: RawScores) -> float:
    return float(joint_score(np.array([each.score for each in pool(detectors, raw).values()])))


def _pool(detector: Detector, raw: RawScores, name: str, false_alarms: float) -> Pooled:
    fusion, held_out, conditions = detector.fusion, detector.held_out, raw.typical_conditions()
    steps = raw.fused(name, fusion) if raw.steps else np.zeros(0)
    if raw.whole:
        whole = float(fusion(raw.whole[name]))
        return Pooled(whole, whole, conditions, steps, [])
    windows = max(raw.speech_seconds / WINDOW_SECONDS, 1)
    # The mean of several windows varies less than the one that was calibrated, so it says more.
    gain = (held_out.shared + (1 - held_out.shared) / windows) ** -0.5
    score = overall = float(fusion.soft_clip(gain * np.average(steps, weights=raw.seconds)))
    found = _outliers(steps, raw.seconds, held_out.spread, min(false_alarms, DEFAULT_RATE))
    for each in found:
        score = min(score, overall + each.confidence * (max(each.score, 0) - overall))
    if outliers := [each for each in found if each.confidence == 1]:
        lowest = min(outliers, key=lambda each: each.score)
        # Among many, such as the turns of a second live speaker, the lowest is low by chance.
        mean = np.average([o.score for o in outliers], weights=[o.seconds for o in outliers])
        chance = held_out.spread * math.sqrt(2 * math.log(len(outliers)))
        if (own := float(fusion.soft_clip(min(mean, lowest.score + chance)))) < score:
            score, conditions = own, raw.typical_conditions(lowest.steps)
    return Pooled(score, overall, conditions, steps, outliers)


def _outliers(steps: Vector, seconds: Vector, spread: float, rate: float) -> list[Outlier]:
    """A scan statistic. A live recording has a significant outlier at about this `rate`."""
    times, sums = (np.append(0, np.cumsum(each)) for each in (seconds, steps * seconds))
    starts, stops = _windows(times)
    inside, totals = times[stops] - times[starts], sums[stops] - sums[starts]
    outside = times[-1] - inside
    variance = _DRIFT + (1 - _DRIFT) * WINDOW_SECONDS * (1 / inside + 1 / outside)
    floor, spread = _live_level(times, sums, max(spread, 1e-6))
    gaps = np.maximum((sums[-1] - totals) / outside, floor) - totals / inside
    depths = gaps / (spread * np.sqrt(variance))
    chance = rate / (_TRIES_A_SECOND * times[-1])
    significant, doubtful = (-NormalDist().inv_cdf(each) for each in (chance, _DOUBT * chance))

    found, is_taken = [], np.zeros(len(steps), bool)
    deep = np.flatnonzero(depths > doubtful)
    for row in deep[np.argsort(-depths[deep])]:
        if not is_taken[starts[row] : stops[row]].any():
            score = float(totals[row] / inside[row])
            window = _fitted(starts[row], stops[row], sums - (score + gaps[row] / 2) * times)
            is_taken[window] = is_taken[starts[row] : stops[row]] = True
            confidence = float(np.interp(depths[row], (doubtful, significant), (0, 1)))
            found.append(Outlier(window, inside[row], score, confidence))
    return found


def _live_level(times: Vector, sums: Vector, spread: float) -> tuple[float, float]:
    """The least that the live part of a recording scores, and the spread of its windows.

    Where much is fake, the mean is no measure of the live part, but the upper quartile is. Several
    speakers spread wider than the one that was calibrated.
    """
    means = (
        np.diff(np.interp(np.arange(0, times[-1], WINDOW_SECONDS), times, sums)) / WINDOW_SECONDS
    )
    if len(means) >= _WINDOWS_FOR_SPREAD:
        own = 1.483 * np.median(np.abs(means - np.median(means)))  # A few fakes do not move this.
        spread = float(np.clip(own, spread, _MOST_SPREAD * spread))
    has_quartile = len(means) >= _WINDOWS_FOR_QUARTILE
    return float(np.quantile(means, 0.75)) - spread if has_quartile else -math.inf, spread


def _fitted(start: int, stop: int, excess: Vector) -> slice:
    """The window with its likeliest edges nearby, since only some lengths are tried.

    `excess` is the running sum of how far steps lie above the level midway to the rest.
    """
    reach = (stop - start) // 4
    first, last = max(start - reach, 0), stop - reach
    return slice(
        first + int(excess[first : start + reach + 1].argmax()),
        last + int(excess[last : stop + reach + 1].argmin()),
    )


def _windows(times: Vector) -> NDArray[np.intp]:
    """The first step of each window and the one after its last, given the steps' edges."""
    windows, length = [np.zeros((2, 0), np.intp)], _SHORTEST_SECONDS
    while length + _SHORTEST_SECONDS < times[-1]:
        stops = np.searchsorted(times, times + length)
        starts = np.flatnonzero(stops < len(times))
        windows.append(np.stack([starts, stops[starts]]))
        length *= _GROWTH
    return np.concatenate(windows, axis=1)
