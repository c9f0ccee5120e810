"""The front ends' inner loops, in which NumPy would spend its time on temporary arrays."""

import numpy as np
from numpy.typing import NDArray

from unspoof.native.compiled import kernel

Real = NDArray[np.float32]


@kernel
def cross_and_median_power(x: Real, y: Real) -> tuple[Real, Real]:
    """Re(X conj Y), and the five-bin median of |X|², from interleaved spectra."""
    rows, bins = x.shape[0], x.shape[1] // 2
    cross, median = np.empty((rows, bins), np.float32), np.empty((rows, bins), np.float32)
    power = np.empty(bins + 4, np.float32)
    for t in range(rows):
        for k in range(bins):
            real, imaginary = x[t, 2 * k], x[t, 2 * k + 1]
            cross[t, k] = real * y[t, 2 * k] + imaginary * y[t, 2 * k + 1]
            power[k + 2] = max(real * real + imaginary * imaginary, np.float32(1e-20))
        power[0] = power[1] = power[2]
        power[bins + 3] = power[bins + 2] = power[bins + 1]
        for k in range(bins):
            a, b, c, d, e = power[k], power[k + 1], power[k + 2], power[k + 3], power[k + 4]
            low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))
            median[t, k] = max(min(low, high), min(max(low, high), e))
    return cross, median
