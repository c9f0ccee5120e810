"""Audio fingerprints, which tell a reused recording from the same words spoken again.

They are Haitsma and Kalker's (2002): for each frame, one bit for each pair of neighbouring bands,
set if the difference of their energies is rising. No level enters them.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from unspoof.audio import FRAME, RATE, AudioFile, Samples, find_speech, read_audio
from unspoof.features.framing import frame

Fingerprint = NDArray[np.uint32]

# Stored fingerprints were made with these values, and would not match after a change.
_WINDOW, _HOP, _STEP = 2048, 256, 2
_EDGES = np.round(np.geomspace(300, 3400, 34) * _WINDOW / RATE).astype(int)
_BLANK, _RANGE_DB = 0, 30

_FRAMES_AT_ONCE = 512
_SHIFTS_TRIED = 3
_SMOOTHING, _MAX_BIT_ERRORS = 31, 0.25 * 32
_MIN_FRAMES = 16


def fingerprints_of(audio: AudioFile) -> list[Fingerprint]:
    """One for each distinct channel with speech."""
    channels = (_fingerprint(read_audio(audio, channel)) for channel in range(audio.channels))
    return list({each.tobytes(): each for each in channels if each.any()}.values())


def repeats(new: Fingerprint, used: Iterable[Fingerprint]) -> bool:
    """Whether `new` and one of `used` match over half of the shorter one's speech."""
    frame_with = np.full((2, 1 << 16), -1)
    speech = np.flatnonzero(new != _BLANK)
    frame_with[[[0], [1]], _halves(new[speech])] = speech
    for old in used:
        # Equal halves of frames vote on how far one recording is shifted against the other.
        frames = np.flatnonzero(old != _BLANK)
        found = frame_with[[[0], [1]], _halves(old[frames])]
        shifts, votes = np.unique((found - frames)[found >= 0], return_counts=True)
        needed = max(_MIN_FRAMES, min(len(speech), len(frames)) / 2)
        for shift in shifts[np.argsort(-votes)[:_SHIFTS_TRIED]]:
            if _matching_frames(new[max(shift, 0) :], old[max(-shift, 0) :]) >= needed:
                return True
    return False


def _fingerprint(samples: Samples) -> Fingerprint:
    """Frames without speech are blank, since an app may put one beep before every recording."""
    frames, window = frame(samples, _WINDOW, _HOP), np.hanning(_WINDOW).astype(np.float32)
    blocks = np.array_split(frames, 1 + len(frames) // _FRAMES_AT_ONCE)
    powers = (np.square(np.abs(fft.rfft(block * window)), dtype=float) for block in blocks)
    bands = np.concatenate([np.add.reduceat(power, _EDGES, axis=1)[:, :-1] for power in powers])
    slopes = np.diff(bands, axis=1)
    bits = np.packbits(slopes[_STEP:] > slopes[:-_STEP], axis=1).view("<u4")[:, 0]
    centres = np.arange(len(bits)) * _HOP + (_WINDOW + _STEP * _HOP) // 2
    is_speech = find_speech(samples)[centres // FRAME]
    if is_speech.any():
        # The quietest frames are mostly noise, which any codec changes.
        energy = bands[_STEP:].sum(axis=1)
        is_speech &= energy >= np.quantile(energy[is_speech], 0.95) * 10 ** (-_RANGE_DB / 10)
    bits[~is_speech] = _BLANK
    return bits


def _halves(fingerprint: Fingerprint) -> Fingerprint:
    return np.stack([fingerprint >> 16, fingerprint & 0xFFFF])


def _matching_frames(first: Fingerprint, second: Fingerprint) -> int:
    first, second = first[: len(second)], second[: len(first)]
    errors = np.bitwise_count(first ^ second)[(first != _BLANK) & (second != _BLANK)]
    return int((ndimage.uniform_filter1d(errors, _SMOOTHING, output=float) < _MAX_BIT_ERRORS).sum())
