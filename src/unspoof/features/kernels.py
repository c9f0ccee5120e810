"""The front ends' inner loops, in which NumPy would spend its time on temporary arrays."""

import numpy as np
from numpy.typing import NDArray

from unspoof.compiled import kernel

Real = NDArray[np.float32]
Complex = NDArray[np.complex64]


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


@kernel
def gaussian_bands(
    spectrum: Complex, bin_hz: float, centres: NDArray[np.float64], sigma: float, size: int
) -> Complex:
    """Each band's spectrum Z and (f - centre) Z, shifted down to bin 0: (size, 2, bands).

    Bands end five sigmas out, and at the first and last centre.
    """
    bands = np.zeros((size, 2, len(centres)), np.complex64)
    first = np.ceil(np.maximum(centres - 5 * sigma, centres[0]) / bin_hz).astype(np.int64)
    last = np.floor(np.minimum(centres + 5 * sigma, centres[-1]) / bin_hz).astype(np.int64)
    # A sampled Gaussian is a running product of ratios that shrink at a fixed rate.
    offsets = first * bin_hz - centres
    gains = np.exp(-0.5 * (offsets / sigma) ** 2)
    ratios = np.exp(-(offsets + bin_hz / 2) * bin_hz / sigma**2)
    shrink = np.exp(-((bin_hz / sigma) ** 2))
    for k in range((last - first).max() + 1):
        for band in range(len(centres)):
            if first[band] + k <= last[band]:
                value = spectrum[first[band] + k]
                real, imaginary = value.real * gains[band], value.imag * gains[band]
                offset = offsets[band] + k * bin_hz
                bands[k, 0, band] = complex(real, imaginary)
                bands[k, 1, band] = complex(real * offset, imaginary * offset)
                gains[band] *= ratios[band]
                ratios[band] *= shrink
    return bands


@kernel
def smoothed_deviations(
    signals: Complex, box: float, floor: float, taps: Real, hop: int, count: int
) -> Real:
    """box(Re(u conj z)) / box(|z|²) under each frame's window, from z and u as (time, 2, bands).

    Smoothing comes before the division, because the quotient alone spikes at envelope nulls.
    """
    size, bands = len(signals), signals.shape[2]
    half = int((box + 1) // 2)
    end_weight = (box - (2 * half - 1)) / 2
    ring = 2 * half + 1
    cross, power = np.zeros((ring, bands)), np.zeros((ring, bands))
    cross_sum, power_sum = np.zeros(bands), np.zeros(bands)
    deviation = np.empty(bands, np.float32)
    frames = np.zeros((count, bands), np.float32)
    for ahead in range((count - 1) * hop + len(taps) + half):
        new_cross, new_power = cross[ahead % ring], power[ahead % ring]
        old_cross, old_power = cross[(ahead + 1) % ring], power[(ahead + 1) % ring]
        z, u = signals[ahead % size, 0], signals[ahead % size, 1]
        for b in range(bands):
            new_cross[b] = u[b].real * z[b].real + u[b].imag * z[b].imag
            new_power[b] = z[b].real * z[b].real + z[b].imag * z[b].imag
        for b in range(bands):
            inner_cross, inner_power = cross_sum[b] - old_cross[b], power_sum[b] - old_power[b]
            above = np.float32(inner_cross + end_weight * (old_cross[b] + new_cross[b]))
            below = np.float32(inner_power + end_weight * (old_power[b] + new_power[b]))
            deviation[b] = above / below if below > floor * box else 0
            cross_sum[b], power_sum[b] = inner_cross + new_cross[b], inner_power + new_power[b]
        time = ahead - half
        for t in range(max(0, (time - len(taps)) // hop + 1), min(count, time // hop + 1)):
            weight = taps[time - t * hop]
            for b in range(bands):
                frames[t, b] += weight * deviation[b]
    return frames


@kernel
def hann_bands(
    spectrum: Complex, positions: NDArray[np.int64], lengths: NDArray[np.int64], size: int
) -> Complex:
    """The spectrum under a Hann window at each position. Its shift changes no magnitude."""
    bands = np.zeros((len(positions), size), np.complex64)
    for band in range(len(positions)):
        length = lengths[band]
        angle, half = 2 * np.pi / length, length // 2
        cosine, previous, step = np.cos(angle * half), np.cos(angle * (half + 1)), 2 * np.cos(angle)
        for m in range(min(length, size)):
            # Negative indices wrap, as negative frequencies do.
            value, gain = spectrum[positions[band] - half + m], 0.5 + 0.5 * cosine
            bands[band, m] = complex(value.real * gain, value.imag * gain)
            cosine, previous = step * cosine - previous, cosine
    return bands


@kernel
def squared_magnitudes(values: Complex, out: Real) -> None:
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            out[row, column] = value.real * value.real + value.imag * value.imag
