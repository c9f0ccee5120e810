import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.fft import dct
from scipy.interpolate import CubicSpline
from toy_speech import utterance

from unspoof.features import Cqcc


def plain_cqcc(samples, per_octave, low, high, kept):
    n, spectrum = len(samples), np.fft.fft(samples.astype(float))
    centres = low * 2 ** (np.arange(int(per_octave * np.log2(high / low)) + 1) / per_octave)
    q = 2 ** (1 / per_octave) - 2 ** (-1 / per_octave)
    widths = q * centres + 228.7 * q
    inside = (centres - widths / 2 >= 0) & (centres + widths / 2 <= 8000)
    centres, widths = centres[inside], widths[inside]
    lengths = [max(4, int(width * n / 16000 + 0.5)) for width in widths]
    count, rows = lengths[-1], []
    for centre, length in zip(centres, lengths, strict=True):
        m, buffer = np.arange(-(length // 2), (length + 1) // 2), np.zeros(count, complex)
        hann = 0.5 + 0.5 * np.cos(2 * np.pi * m / length)
        buffer[m % count] = spectrum[int(centre * n / 16000) + m] * hann
        rows.append(np.fft.ifft(buffer) * 2 * count / n)
    grid = np.arange(centres[0], centres[-1] + 1e-9, low / 16)
    uniform = CubicSpline(centres, np.log(np.abs(rows) ** 2 + 2.22e-16))(grid)
    return dct(uniform.T, norm="ortho")[:, :kept], len(centres), len(grid)


def relative_error(actual, expected):
    """In the worst coefficient, as a share of how much it varies."""
    assert actual.shape == expected.shape
    return (np.sqrt(np.mean((actual - expected) ** 2, axis=0)) / expected.std(axis=0)).max()


@pytest.mark.parametrize(
    ("preset", "length", "settings", "sizes"),
    [
        ("2019", 20_011, (96, 15.625, 8000, 30), (863, 8059)),
        ("2017", 1_500, (96, 15.625, 8000, 30), (863, 8059)),
        ("2021-la", 20_000, (12, 62.5, 4000, 20), (73, 1009)),
        ("2021-pa", 40_003, (12, 62.5, 8000, 20), (83, 1809)),
    ],
)
def test_presets_equal_their_plain_twins(preset, length, settings, sizes):
    samples = utterance(0, seconds=3)[:length]
    expected, *plain_sizes = plain_cqcc(samples, *settings)
    assert tuple(plain_sizes) == sizes
    assert relative_error(Cqcc.parse({"preset": preset}).statics(samples), expected) < 1e-3


def test_a_tone_has_its_amplitude_in_its_bin():
    tone = 0.5 * np.cos(2 * np.pi * 1000 * np.arange(16000) / 16000)
    magnitudes = np.sqrt(Cqcc().power(tone.astype(np.float32)))
    assert magnitudes.shape == (863, 117)
    assert_allclose(magnitudes[576], 0.5, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "tolerance"), [("2019", 0.01), ("2021-pa", 0.05)])
def test_blocks_of_a_long_recording_agree_with_one_transform(preset, tolerance):
    samples, cqcc = utterance(1, seconds=70.3), Cqcc.parse({"preset": preset})
    # Windows are rounded to the FFT's bins, so one sample less changes the whole result more.
    assert relative_error(cqcc.statics(samples), cqcc.whole_statics(samples)) < tolerance
