"""Rooms, microphones, noise and telephones for a batch of waves, drawn anew where it is trained.

Stored copies of a recording are few, and a network that is fine-tuned learns them by heart.
"""

import math

import torch
from torch import Tensor, fft

from unspoof.audio import FRAME, RATE
from unspoof.systems.passband import CLICK_PERCENTILE, EDGES

_MU = 255


def at_length(waves: Tensor, length: int) -> Tensor:
    """Resampled, so at another pitch and speed."""
    return fft.irfft(fft.rfft(waves), length) * (length / waves.shape[1])


def degraded(waves: Tensor, strength: float) -> Tensor:
    """Each of the waves through a path of its own. `strength` scales the chance of every fault."""
    length = waves.shape[1]
    hertz = fft.rfftfreq(length, 1 / RATE, device=waves.device).clamp(min=1)

    def maybe(chance: float) -> Tensor:
        return _uniform(waves, 0, 1) < chance * strength

    spectra = fft.rfft(waves)
    spectra = torch.where(maybe(0.12), spectra * _room(waves), spectra)
    noise = fft.rfft(torch.randn_like(waves) * _envelope(waves)) * _gains(
        _noise_curve(waves, hertz)
    )
    noise = noise * (_norm(spectra) / _norm(noise) * _gains(-_uniform(waves, 8, 45)))
    spectra = torch.where(maybe(0.4), spectra + noise, spectra)

    is_telephone = maybe(0.2)
    cutoff = torch.where(is_telephone, _uniform(waves, 3400, 3900), _uniform(waves, 2500, 7500))
    low_pass = _slope(hertz / cutoff, torch.where(is_telephone, 40, _uniform(waves, 3, 30)))
    bass_cut = _slope(_uniform(waves, 3, math.log(350)).exp() / hertz, _uniform(waves, 1, 4))
    notch = (hertz - _uniform(waves, 300, 7000)).abs() < _uniform(waves, 100, 900)
    curve = maybe(0.7) * (_equaliser(waves, hertz) + bass_cut)
    spectra = spectra * _minimum_phase(curve, length)
    spectra = spectra * _gains((is_telephone | maybe(0.1)) * low_pass - 40 * (maybe(0.15) & notch))

    waves = fft.irfft(spectra, length)
    waves = torch.where(is_telephone, _mu_law(waves), waves)
    # Neither polarity nor the last few decibels of level are a voice's.
    gain = _uniform(waves, -1, 1).sign() * _gains(_uniform(waves, -4, 4))
    return gain * in_passband(waves)


def in_passband(waves: Tensor) -> Tensor:
    """The band and level that `Passband` gives a recording when it is scored."""
    count, length = waves.shape
    hertz = fft.rfftfreq(length, 1 / RATE, device=waves.device)
    rising, falling = ((hertz - a) / (b - a) for a, b in (EDGES[:2], EDGES[:1:-1]))
    waves = fft.irfft(fft.rfft(waves) * torch.minimum(rising, falling).clamp(0, 1), length)
    powers = waves.reshape(count, -1, FRAME).var(dim=2).sort().values
    loud = powers[:, powers.shape[1] * CLICK_PERCENTILE // 100, None]
    return waves / torch.minimum(powers, loud).mean(dim=1, keepdim=True).sqrt().clamp(min=1e-6)


def _uniform(waves: Tensor, low: float, high: float) -> Tensor:
    return low + (high - low) * torch.rand(len(waves), 1, device=waves.device)


def _gains(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _norm(spectra: Tensor) -> Tensor:
    return spectra.abs().norm(dim=1, keepdim=True) + 1e-9


def _slope(ratio: Tensor, order: Tensor) -> Tensor:
    """A Butterworth slope in dB, levelling out at -80."""
    return (-10 * torch.log10(1 + ratio ** (2 * order))).clamp(min=-80)


def _octaves(hertz: Tensor) -> Tensor:
    return (hertz.clamp(min=60) / 1000).log2()


def _equaliser(waves: Tensor, hertz: Tensor) -> Tensor:
    """A tilt and a few humps, in dB."""
    curve = _uniform(waves, -2, 2) * _octaves(hertz)
    for _ in range(3):
        distance = (_octaves(hertz) - _uniform(waves, -3, 3)) / _uniform(waves, 0.2, 1.2)
        curve = curve + _uniform(waves, -7, 7) * torch.exp(-0.5 * distance**2)
    return curve


def _noise_curve(waves: Tensor, hertz: Tensor) -> Tensor:
    return _equaliser(waves, hertz) - _uniform(waves, 0, 6) * _octaves(hertz)


def _envelope(waves: Tensor) -> Tensor:
    knots = torch.randn(len(waves), 1, 6, device=waves.device) * _uniform(waves, 0, 0.4)[:, None]
    return torch.nn.functional.interpolate(knots, waves.shape[1], mode="linear")[:, 0].exp()


def _minimum_phase(curve: Tensor, length: int) -> Tensor:
    cepstrum = fft.irfft(curve * (math.log(10) / 20), length)
    folded = torch.cat([cepstrum[:, :1], 2 * cepstrum[:, 1 : length // 2]], dim=1)
    return fft.rfft(folded, length).exp()


def _room(waves: Tensor) -> Tensor:
    """The spectrum of a direct path and a diffuse tail, 3 to 22 dB weaker."""
    time = torch.arange(waves.shape[1], device=waves.device) / RATE
    tail = torch.randn_like(waves) * (time > 0.002) * _gains(-60 * time / _uniform(waves, 0.1, 0.7))
    return 1 + fft.rfft(tail / _norm(tail) * _gains(-_uniform(waves, 3, 22)))


def _mu_law(waves: Tensor) -> Tensor:
    """Eight bits at 8 kHz, of waves that hold nothing above 4 kHz."""
    scale = waves.abs().amax(dim=1, keepdim=True) * _uniform(waves, 1, 8) + 1e-9
    narrow = waves[:, ::2] / scale
    steps = (127 * torch.log1p(_MU * narrow.abs()) / math.log1p(_MU)).round()
    decoded = narrow.sign() * torch.expm1(steps / 127 * math.log1p(_MU)) / _MU
    return scale * at_length(decoded, waves.shape[1])
