"""The working sample rate, and getting audio to it."""

import numpy as np
import soxr
from numpy.typing import NDArray

from unspoof.errors import UnspoofError

RATE = 16_000
BLOCK = 1 << 16
MIN_RATE, MAX_RATE = 4_000, 768_000
# Float files are sometimes saved on the 16-bit scale; far beyond that, powers overflow.
MAX_AMPLITUDE = 1e6

Samples = NDArray[np.float32]
# A rate, and samples of shape (samples, channels).
Chunk = tuple[int, Samples]


def resample(samples: Samples, from_rate: float, to_rate: float = RATE) -> Samples:
    return samples if from_rate == to_rate else soxr.resample(samples, from_rate, to_rate)


class Resampler:
    """Checks chunks of shape (samples, channels) and brings them to 16 kHz.

    What comes out does not depend on how the input was cut.
    """

    def __init__(self, rate: int, channels: int = 1) -> None:
        if not MIN_RATE <= rate <= MAX_RATE:
            raise UnspoofError(f"a rate of {rate} Hz is outside {MIN_RATE}-{MAX_RATE} Hz")
        self._channels = channels
        self._stream = None if rate == RATE else soxr.ResampleStream(rate, RATE, channels)

    def __call__(self, chunk: Samples) -> Samples:
        if not np.abs(chunk).max(initial=0) <= MAX_AMPLITUDE:
            raise UnspoofError("holds NaN, infinite or absurdly large samples")
        if self._stream is None:
            return chunk
        return self._stream.resample_chunk(np.ascontiguousarray(chunk))

    def flush(self) -> Samples:
        nothing = np.empty((0, self._channels), np.float32)
        return nothing if self._stream is None else self._stream.resample_chunk(nothing, last=True)


def as_float(values: np.ndarray) -> Samples:
    """Samples of any type, on a full scale of 1."""
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(np.float32)
    samples = values.astype(np.float32)
    samples *= 2.0 ** (1 - 8 * values.itemsize)
    return samples - 1 if values.dtype.kind == "u" else samples
