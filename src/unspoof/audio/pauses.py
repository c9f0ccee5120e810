"""An energy gate that removes the pauses within speech.

It passes music and noise too: `vad` decides whether audio is speech. Stored models were trained
behind this gate, so its output must not change.
"""

import numpy as np

from unspoof.audio.activity import FRAME, SILENCE_DB, Mask, frame_levels
from unspoof.audio.sampling import Samples

_ABOVE_NOISE_DB = 6.0
_STEADY_DB = 2.0
_BELOW_PEAK_DB = 35.0
_HANGOVER_FRAMES = 8


def energy_gate(samples: Samples) -> Mask:
    """Which 10 ms frames are not a pause, whatever the gain.

    Speech rises above its own quiet moments; hum, hiss and steady tones do not. Digital silence
    is not such a moment, so padding changes nothing.
    """
    levels = frame_levels(samples)
    audible = levels > SILENCE_DB
    if audible.sum() < 3 or _is_steady(samples):
        return np.zeros(len(levels), bool)
    # Three frames span whole periods of a low voice.
    smooth = 10 * np.log10(np.convolve(10 ** (levels / 10), np.ones(3) / 3, "same"))
    noise, peak = np.percentile(smooth[audible], [5, 98])
    loud = smooth > max(noise + _ABOVE_NOISE_DB, peak - _BELOW_PEAK_DB)
    widened = np.convolve(loud, np.ones(2 * _HANGOVER_FRAMES + 1))
    return (widened[_HANGOVER_FRAMES:-_HANGOVER_FRAMES] > 0) & audible


def _is_steady(samples: Samples) -> bool:
    """Over 40 ms, since a frame holds half a period of hum and its level follows the phase."""
    levels = frame_levels(samples, 4 * FRAME)
    levels = levels[levels > SILENCE_DB]
    return not len(levels) or levels.max() < np.percentile(levels, 5) + _STEADY_DB


def without_pauses(samples: Samples) -> Samples:
    """What passes the gate, without DC and at unit variance. If nothing does, all stays."""
    mask = energy_gate(samples)
    speech = samples[: len(mask) * FRAME][np.repeat(mask, FRAME)] if mask.any() else samples
    speech = speech - speech.mean()
    return speech / max(speech.std(), np.float32(1e-6))
