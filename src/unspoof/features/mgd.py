"""Cepstra of the modified group delay."""

import functools
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from unspoof.audio import RATE, Samples
from unspoof.features.base import Frames, FrontEnd
from unspoof.features.framing import dct_matrix, frame, pre_emphasise, spectra

_PAPER = {
    "window": "hamming",
    "window_ms": 25,
    "hop_ms": 10,
    "centred": False,
    "gamma": 1.2,
    "smoothing": 30,
    "c0": False,
    "scale": "largest",
}


class Mgd(FrontEnd):
    """By default a frame is about one pitch period, so each band's delay says when in that period
    its energy comes. Over several periods the delays average out, and magnitude is what is left.
    """

    name = "mgd"
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": _PAPER}

    pre_emphasis: float = Field(0.97, ge=0, le=1)
    window: Literal["hann", "hamming"] = "hann"
    window_ms: int = Field(6, ge=2, le=250)
    hop_ms: int = Field(5, ge=1, le=250)
    # Counted from the frame's start, the delay holds half a frame times a power of the magnitude.
    centred: bool = True
    alpha: float = Field(0.4, gt=0, le=1)
    gamma: float = Field(1.0, gt=0, le=1.5)
    smoothing: int = Field(12, ge=1)
    coefficients: int = Field(12, ge=1)
    c0: bool = True
    # Dividing by the recording's absolute delay removes the gain, which any other gamma lets in.
    scale: Literal["none", "mean", "largest"] = "none"

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if max(self.smoothing, self._kept.stop) > self._bins:
            raise ValueError(
                f"smoothing and coefficients must fit the {self._bins} bins of this window_ms"
            )
        return self

    @property
    def _length(self) -> int:
        return self.window_ms * RATE // 1000

    @property
    def _fft_size(self) -> int:
        return 1 << (self._length - 1).bit_length()

    @property
    def _bins(self) -> int:
        return self._fft_size // 2 + 1

    @property
    def _kept(self) -> slice:
        first = 0 if self.c0 else 1
        return slice(first, first + self.coefficients)

    def statics(self, samples: Samples) -> Frames:
        emphasised = pre_emphasise(samples, self.pre_emphasis)
        frames = frame(emphasised, self._length, self.hop_ms * RATE // 1000)
        plain, ramped = (spectra(frames, window, self._fft_size) for window in _windows(self))
        basis = dct_matrix(self._bins, self._kept.stop)[:, self._kept]
        cepstra, size = [], 0.0
        for x, y in zip(plain, ramped, strict=True):
            delay = self.group_delay(x, y)
            cepstra.append(delay @ basis)
            if self.scale == "largest":
                size = max(size, delay.max(), -delay.min())
            elif self.scale == "mean":
                size += float(np.abs(delay).sum()) / (len(frames) * self._bins)
        return np.concatenate(cepstra) / np.float32(size or 1)

    def group_delay(self, x: Frames, y: Frames) -> Frames:
        """From the spectra of x[n] and n x[n], each as interleaved real and imaginary parts."""
        from unspoof.features.kernels import cross_and_median_power

        cross, power = cross_and_median_power(x, y)
        lifter = dct_matrix(cross.shape[1], self.smoothing)
        log_smooth = (np.log(power, out=power) @ lifter * self.gamma) @ lifter.T
        delay = np.abs(cross, out=power)
        with np.errstate(divide="ignore"):
            np.log(delay, out=delay)
        delay -= log_smooth
        delay *= self.alpha
        return np.copysign(np.exp(delay, out=delay), cross, out=delay)


@functools.cache
def _windows(settings: Mgd) -> Frames:
    """The window, and its product with the time ramp."""
    length = settings._length
    window = {"hann": np.hanning, "hamming": np.hamming}[settings.window](length)
    ramp = np.arange(length) - ((length - 1) / 2 if settings.centred else 0)
    return np.array([window, window * ramp], np.float32)
