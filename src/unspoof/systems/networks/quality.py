"""Distill-MOS (Stahl and Gamper, 2025), a speech-quality network, as layers of an encoder.

It reads the complex spectrum, and so the phase. It was distilled from XLS-R, so it has met
many languages. Its package supplies the weights alone.
"""

import math
from collections.abc import Mapping
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_WINDOW, _HOP = 320, 160
_CHANNELS = (2, 64, 64, 128, 256, 256, 256)
_BANDS = 4
_WIDTH, _HEADS, _LONGEST = 200, 8, 384
_PEAK = 8.0  # It knows speech with a peak of 1, and ours has unit variance.
_STORED = "transformer_pool_attn."
LAYERS = 7


class QualityLayers(nn.Module):
    """From waves to states at 50 Hz: the last four convolutions' by band, then each layer's."""

    dft: Tensor
    rates: Tensor
    gain: Tensor
    offset: Tensor

    def __init__(self, weights: Mapping[str, Tensor], layers: int) -> None:
        super().__init__()
        basis = torch.fft.rfft(torch.diag(torch.hann_window(_WINDOW))).T
        self.register_buffer("dft", torch.cat([basis.real, basis.imag])[:, None], persistent=False)
        rates = torch.exp(torch.arange(0, _WIDTH, 2) * -math.log(2 * _LONGEST) / _WIDTH)
        self.register_buffer("rates", rates, persistent=False)

        self.convolutions = nn.ModuleList()
        for index, sizes in enumerate(pairwise(_CHANNELS)):
            stride = (2 if index else 1, 2 if index == len(_CHANNELS) - 2 else 1)
            convolution = nn.Conv2d(*sizes, 3, stride, (0, 1))
            convolution.load_state_dict(_under(f"cnn.cnn.{2 * index}.", weights))
            self.convolutions.append(convolution)

        gain, offset = torch.tensor(1.0), torch.tensor(0.0)
        for name in ("norm_input.", "transformer.norm."):
            norm = _under(_STORED + name, weights)
            slope = norm["weight"] / (norm["running_var"] + 1e-5).sqrt()
            gain, offset = gain * slope, (offset - norm["running_mean"]) * slope + norm["bias"]
        self.register_buffer("gain", gain)
        self.register_buffer("offset", offset)
        self.project = nn.Linear(len(gain), _WIDTH)
        self.project.load_state_dict(_under(f"{_STORED}transformer.linear_proj.", weights))
        prefix = f"{_STORED}transformer.transformer_encoder.layers."
        self.layers = nn.ModuleList(_Layer(_under(f"{prefix}{i}.", weights)) for i in range(layers))
        self.norms = nn.ModuleList(nn.Identity() for _ in _CHANNELS)

    @torch.no_grad()
    def add_batch_norms(self, waves: Tensor) -> None:
        """Add batch norms that change nothing at first, and bring the convolutions' states near 1.

        As published they are near 0.005, under gains of up to 2,000, and one step upsets them.
        """
        maps, factor = self.spectrum(waves), 1.0
        for index, convolution in enumerate(self.convolutions):
            assert isinstance(convolution, nn.Conv2d) and convolution.bias is not None
            convolution.bias *= factor
            maps = convolution(maps)
            factor *= (rise := 1 / float(maps.std()))
            self.norms[index] = _norm_that_scales(nn.BatchNorm2d, maps, rise)
            maps = functional.leaky_relu(rise * maps, 0.1)
        self.gain /= factor
        inputs = maps.flatten(1, 2).mT * self.gain + self.offset
        self.norms[-1] = _norm_that_scales(nn.BatchNorm1d, inputs.mT, 1)

    def spectrum(self, waves: Tensor) -> Tensor:
        """Real and imaginary parts, with magnitudes raised to the power 0.3."""
        margin = (_WINDOW - _HOP) // 2
        padded = functional.pad(waves[:, None] / _PEAK, (margin, margin), mode="reflect")
        parts = torch.stack(functional.conv1d(padded, self.dft, stride=_HOP).chunk(2, dim=1), dim=1)
        return parts * (parts.square().sum(1, keepdim=True) + 1e-12) ** -0.35

    def forward(self, waves: Tensor) -> list[Tensor]:
        with torch.autocast(waves.device.type, enabled=False):
            maps = self.spectrum(waves).contiguous(memory_format=torch.channels_last)
        states = []
        for index, convolution in enumerate(self.convolutions):
            maps = functional.leaky_relu(self.norms[index](convolution(maps)), 0.1, inplace=True)
            if 2 <= index < len(self.convolutions) - 1:
                band = (_WINDOW // 2 >> index) // _BANDS
                bands = functional.avg_pool2d(maps, (band, 2), ceil_mode=True)[:, :, :_BANDS]
                states.append(bands.flatten(1, 2).transpose(1, 2))
        states.append(maps.flatten(1, 2).transpose(1, 2))
        angles = torch.arange(maps.shape[3], device=waves.device)[:, None] * self.rates
        positions = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
        inputs = self.norms[-1]((states[-1] * self.gain + self.offset).transpose(1, 2))
        states.append(self.project(inputs.transpose(1, 2)) + positions)
        for layer in self.layers:
            states.append(layer(states[-1]))
        return states


class _Layer(nn.Module):
    """A transformer layer that, unlike PyTorch's own, traces for any length."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.in_proj, self.out_proj = nn.Linear(_WIDTH, 3 * _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.linear1, self.linear2 = nn.Linear(_WIDTH, 2 * _WIDTH), nn.Linear(2 * _WIDTH, _WIDTH)
        self.norm1, self.norm2 = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        names = (name.removeprefix("self_attn.").replace("proj_", "proj.") for name in weights)
        self.load_state_dict(dict(zip(names, weights.values(), strict=True)))

    def forward(self, states: Tensor) -> Tensor:
        parts = self.in_proj(states).reshape(states.shape[0], -1, 3 * _HEADS, _WIDTH // _HEADS)
        queries, keys, values = parts.transpose(1, 2).chunk(3, dim=1)
        attention = (queries @ keys.transpose(2, 3) * (_WIDTH // _HEADS) ** -0.5).softmax(dim=3)
        states = self.norm1(states + self.out_proj((attention @ values).transpose(1, 2).flatten(2)))
        return self.norm2(states + self.linear2(self.linear1(states).relu()))


def _norm_that_scales(
    norm_class: type[nn.BatchNorm1d | nn.BatchNorm2d], maps: Tensor, factor: float
) -> nn.Module:
    """A batch norm that only multiplies such maps by `factor`."""
    norm = norm_class(maps.shape[1], device=maps.device)
    variance, mean = torch.var_mean(maps.transpose(0, 1).flatten(1), dim=1)
    weight = factor * (variance + norm.eps).sqrt()
    values = {"weight": weight, "bias": factor * mean, "running_mean": mean}
    norm.load_state_dict(norm.state_dict() | values | {"running_var": variance})
    return norm


def _under(prefix: str, weights: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)}
