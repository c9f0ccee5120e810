"""Giving a spoof the pauses, band, noise floor and level of a live recording.

What is left to tell them apart is then the attack itself.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, signal

from unspoof.audio import FRAME, RATE, Samples, bandwidth, energy_gate
from unspoof.audio.activity import SILENCE_DB, frame_levels
from unspoof.augmentation.acoustics import LOWEST_PITCH, rms

Array = NDArray[np.float64]

_SIZE = 512
_FREQUENCIES = fft.rfftfreq(_SIZE, 1 / RATE)
_MAX_BOOST_DB = 45
_CUT_SEARCH = 8  # frames
_MARGIN = 6  # frames of a stretch of `energy_gate` that are its hangover, not speech


def borrow_pauses(speech: Samples, live: Samples) -> Samples:
    """Lay other speech over the stretches in which `live` speaks, cutting it at quiet points."""
    levels = frame_levels(speech)
    keep = ndimage.binary_dilation(levels > levels.max() - 40)
    frames, levels = speech[: len(levels) * FRAME].reshape(-1, FRAME)[keep], levels[keep]
    laid, cursor = np.zeros_like(live), 0
    spoken = ndimage.binary_erosion(energy_gate(live), iterations=_MARGIN, border_value=1)
    for (stretch,) in ndimage.find_objects(ndimage.label(spoken)[0]):
        wanted = stretch.stop - stretch.start
        lengths = np.arange(max(wanted - _CUT_SEARCH, 2), wanted + _CUT_SEARCH)
        length = lengths[levels.take(cursor + lengths, mode="wrap").argmin()]
        piece = frames.take(cursor + np.arange(length), axis=0, mode="wrap").ravel()
        room = laid[stretch.start * FRAME :][: len(piece)]
        room += (piece * signal.windows.tukey(len(piece), 2 * FRAME / len(piece)))[: len(room)]
        cursor += length
    return laid


def match(spoof: Samples, live: Samples, rng: np.random.Generator, is_dry: bool = False) -> Samples:
    """Give `spoof` the band edges, noise floor, digital silence, level and offset of `live`.

    A dry spoof has met no microphone or noise yet, so it takes all the colour and noise of `live`.
    """
    audible = np.repeat(frame_levels(live) > SILENCE_DB, FRAME)
    audible = np.pad(audible, (0, len(live) - len(audible)), mode="edge")
    offset = live.mean()
    level, live_power = rms(live - offset), _power_spectra(live[audible] - offset)

    def levelled(sound: NDArray[np.floating]) -> NDArray[np.floating]:
        return sound * (level / rms(sound))

    sound = levelled(spoof - spoof.mean())
    gap = _decibels(live_power) - _decibels(_power_spectra(sound[audible]))
    is_edge = (_FREQUENCIES < LOWEST_PITCH) | (0.85 * bandwidth(live) < _FREQUENCIES)
    colour = ndimage.gaussian_filter1d(gap, 8) if is_dry else 0
    gains = np.where(is_edge, ndimage.gaussian_filter1d(gap, 1), colour)
    sound = levelled(_filter(sound, 10 ** (np.minimum(gains, _MAX_BOOST_DB) / 20)))

    lacking = _floor(live_power) - (0 if is_dry else _floor(_power_spectra(sound[audible])))
    sound = sound + _filter(rng.standard_normal(len(live)), np.sqrt(np.maximum(lacking, 0)))
    return (levelled(sound * audible) + offset).astype(np.float32)


def level_together(recordings: Sequence[Samples], rng: np.random.Generator) -> list[Samples]:
    """Bring all to one random level, at which none clips."""
    units = [samples / rms(samples) for samples in recordings]
    peak = max(float(np.abs(samples).max()) for samples in units)
    gain = 10 ** (rng.uniform(-25, -1) / 20) / peak
    return [samples * gain for samples in units]


def _power_spectra(samples: NDArray[np.floating]) -> Array:
    """Scaled so that white noise of unit variance has unit power."""
    window = np.blackman(_SIZE)
    frames = np.lib.stride_tricks.sliding_window_view(samples, _SIZE)[:: _SIZE // 4]
    return np.abs(fft.rfft(frames * window)) ** 2 / (window @ window)


def _floor(power: Array) -> Array:
    quietest = np.argsort(power[:, _FREQUENCIES > LOWEST_PITCH].sum(axis=1))
    return power[quietest[: len(power) // 16 + 1]].mean(axis=0)


def _decibels(power: Array) -> Array:
    return 10 * np.log10(power.mean(axis=0) + 1e-20)


def _filter(samples: NDArray[np.floating], gains: Array) -> Array:
    """Without phase shift, which would be a trace that live recordings lack."""
    taps = fft.fftshift(fft.irfft(gains)) * signal.get_window("hann", _SIZE)
    return signal.fftconvolve(samples, taps)[_SIZE // 2 :][: len(samples)]
