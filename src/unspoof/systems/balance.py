"""Weights under which noise, bandwidth and length say nothing of a recording's class."""

import numpy as np
from numpy.typing import NDArray

from unspoof.audio.conditions import signal_to_noise
from unspoof.compute import Arrays
from unspoof.dataset.recordings import Recording
from unspoof.dataset.training_set import Shard, TrainingSet

Conditions = tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]

_SNR_EDGES = (15, 21, 27, 33, 40)
_BANDWIDTH_EDGES = (4500, 7000)
_SECONDS_EDGES = (2, 3)
_SMOOTHING = 5  # recordings; a few strays in a cell are not to stand for a whole class
_FULL_WEIGHT_RECORDINGS, _DISCOUNT_POWER = 30, 0.4


def conditions_of(data: TrainingSet) -> Conditions:
    """Each recording's signal-to-noise ratio, bandwidth and length."""
    snr = np.concatenate(list(data.map(_signal_to_noise, "Measuring noise")))
    bandwidths, seconds = np.array([(r.bandwidth, r.seconds) for r in data.recordings]).T
    return snr, bandwidths, seconds


def balance(
    snr: NDArray[np.float64],
    bandwidths: NDArray[np.float64],
    seconds: NDArray[np.float64],
    is_bonafide: NDArray[np.bool_],
) -> NDArray[np.float64]:
    """Each recording's share of training: half for each class, in every condition.

    A condition counts by the geometric mean of its classes, so hardly if it lacks one.
    """
    measures = (snr, _SNR_EDGES), (bandwidths, _BANDWIDTH_EDGES), (seconds, _SECONDS_EDGES)
    places = np.stack([np.digitize(values, edges) for values, edges in measures])
    cells = np.unique(places, axis=1, return_inverse=True)[1]
    live, fake = (
        np.bincount(cells, mask)[cells] + _SMOOTHING for mask in (is_bonafide, ~is_bonafide)
    )
    return equal_priors(np.sqrt(np.where(is_bonafide, fake / live, live / fake)), is_bonafide)


def sample_weights(data: TrainingSet, conditions: Conditions) -> NDArray[np.float64]:
    """Balanced by condition, and less for an attack with many recordings, or it drowns the rest."""
    counts = np.bincount(data.classes)[data.classes].clip(_FULL_WEIGHT_RECORDINGS)
    discounts = np.where(data.is_bonafide, 1, counts) ** -_DISCOUNT_POWER
    balanced = balance(*conditions, data.is_bonafide)
    return equal_priors(balanced * discounts, data.is_bonafide)


def equal_priors(
    weights: NDArray[np.floating], is_bonafide: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """The weights, scaled so that each class's add up to a half."""
    totals = np.where(is_bonafide, weights[is_bonafide].sum(), weights[~is_bonafide].sum())
    return weights / totals / 2


def _signal_to_noise(shard: Shard) -> list[float]:
    def measured(recording: Recording) -> Arrays:
        clip = recording.clip()
        return clip.derive("snr", lambda: {"snr": np.array(signal_to_noise(clip.samples))})

    return [float(measured(recording)["snr"]) for recording in shard]
