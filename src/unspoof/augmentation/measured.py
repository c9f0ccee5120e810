"""Measured rooms, loudspeakers and ambient noise from a user's folder."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from unspoof.audio import RATE, AudioFile, Samples, find_audio
from unspoof.augmentation.acoustics import FREQUENCIES, Curve
from unspoof.errors import AudioError, UnspoofError
from unspoof.io.files import PathLike

KINDS = ("rooms", "loudspeakers", "noise")
_DIRECT = RATE // 500
_RESAMPLER_EDGE = 7300


@dataclass(frozen=True)
class Measured:
    rooms: tuple[Path, ...] = ()
    loudspeakers: tuple[Path, ...] = ()
    noise: tuple[Path, ...] = ()

    @classmethod
    def find(cls, folder: PathLike) -> "Measured":
        """What lies in the subfolders `rooms`, `loudspeakers` and `noise`."""
        places = [Path(folder, kind).absolute() for kind in KINDS]
        found = cls(*(tuple(find_audio(place) if place.exists() else ()) for place in places))
        if not found.paths:
            raise UnspoofError(f"{folder} has no audio in a subfolder named {', '.join(KINDS)}")
        for path in found.paths:
            if not _read(path).any():
                raise AudioError(path, "is silent")
        return found

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.rooms + self.loudspeakers + self.noise


def room_response(path: Path, direct_ratio: float) -> NDArray[np.float64]:
    """A room's reflections behind a clean direct path, `direct_ratio` dB stronger than they are.

    The measured direct path is left out, because a loudspeaker usually made it.
    """
    response = _from_peak(path, 0, RATE)
    response[:_DIRECT] = 0
    response *= 10 ** (-direct_ratio / 20) / (np.linalg.norm(response) + 1e-10)
    response[0] = 1
    return response


def loudspeaker_curve(path: Path) -> Curve:
    size = 2 * (len(FREQUENCIES) - 1)
    curve = 20 * np.log10(np.abs(fft.rfft(_from_peak(path, _DIRECT, size // 2), size)) + 1e-10)
    # The fall at the very top comes of resampling to 16 kHz, not of the loudspeaker.
    top = np.searchsorted(FREQUENCIES, _RESAMPLER_EDGE)
    curve[top:] = curve[top - 16 : top].mean()
    return np.maximum(curve - curve.max(), -80)


def noise_excerpt(path: Path, rng: np.random.Generator, length: int) -> Samples:
    noise = _read(path)
    return noise.take(rng.integers(len(noise)) + np.arange(length), mode="wrap")


def _from_peak(path: Path, before: int, after: int) -> NDArray[np.float64]:
    response = _read(path)
    peak = int(np.abs(response).argmax())
    return response[max(peak - before, 0) : peak + after].astype(np.float64)


def _read(path: Path) -> Samples:
    return _first_channel(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=128)
def _first_channel(path: Path, _version: int) -> Samples:
    """One channel, since a sum of several would add echoes, and at most a minute of it."""
    return np.concatenate([block[:, 0] for block in AudioFile(path).blocks()])[: 60 * RATE].copy()
