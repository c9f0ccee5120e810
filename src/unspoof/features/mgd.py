"""Cepstra of the modified group delay."""

import numpy as np
from pydantic import Field

from unspoof.audio import Samples
from unspoof.features.base import Frames, FrontEnd
from unspoof.features.framing import HOP, WINDOW, dct_matrix, frame, hamming, pre_emphasise, spectra

_FFT_SIZE = 512
_BINS = _FFT_SIZE // 2 + 1


class Mgd(FrontEnd):
    name = "mgd"

    pre_emphasis: float = Field(0.97, ge=0, le=1)
    alpha: float = Field(0.4, gt=0, le=1)
    gamma: float = Field(1.2, gt=0, le=1.5)
    smoothing: int = Field(30, ge=1, le=_BINS)
    coefficients: int = Field(12, ge=1, lt=_BINS)

    def statics(self, samples: Samples) -> Frames:
        frames = frame(pre_emphasise(samples, self.pre_emphasis), WINDOW, HOP)
        window = hamming(WINDOW)
        ramped = np.multiply(window, np.arange(WINDOW), dtype=np.float32)
        basis = dct_matrix(_BINS, self.coefficients + 1)
        cepstra, largest = [], 1e-30
        for x, y in zip(
            spectra(frames, window, _FFT_SIZE), spectra(frames, ramped, _FFT_SIZE), strict=True
        ):
            delay = self.group_delay(x, y)
            largest = max(largest, delay.max(), -delay.min())
            cepstra.append(delay @ basis)
        # Dividing by the largest delay removes the recording's gain.
        return np.concatenate(cepstra)[:, 1:] / np.float32(largest)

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
