"""The LFCC-LCNN baseline of ASVspoof 2021: Wang and Yamagishi's LCNN-LSTM-sum."""

import numpy as np
import torch
from scipy import fft
from torch import Tensor, nn
from torch.nn import functional

from unspoof.audio import RATE
from unspoof.systems.networks.blocks import decision, full_precision
from unspoof.systems.networks.lcnn import MaxFeatureMap

_WINDOW, _HOP, _FFT_SIZE, _FILTERS = 320, 160, 1024, 20
_FLOOR = torch.finfo(torch.float32).eps
_STATE_SIZE = 96


class Lfcc(nn.Module):
    """The baseline's own LFCC, which is not the GMM baseline's: its frames are centred, the log
    energy stands for the first coefficient, and the filters span bins rather than hertz."""

    dft: Tensor
    triangles: Tensor
    cosines: Tensor

    def __init__(self, high_hz: float) -> None:
        super().__init__()
        bins = int(2 * high_hz / RATE * (_FFT_SIZE // 2 + 1))
        basis = torch.fft.rfft(torch.diag(torch.hamming_window(_WINDOW)), _FFT_SIZE).T[:bins]
        self.register_buffer("dft", torch.cat([basis.real, basis.imag])[:, None], persistent=False)
        # In NumPy: once transformers has loaded a network, `torch.linspace` ignores the device.
        distances = torch.tensor(np.linspace(-1, _FILTERS, bins)[:, None] - np.arange(_FILTERS))
        self.register_buffer("triangles", (1 - distances.abs()).relu().float())
        cosines = fft.dct(np.eye(_FILTERS, dtype=np.float32), axis=0, norm="ortho")
        self.register_buffer("cosines", torch.from_numpy(cosines))

    def forward(self, waves: Tensor) -> Tensor:
        emphasised = waves - 0.97 * functional.pad(waves[:, :-1], (1, 0))
        parts = functional.conv1d(emphasised[:, None], self.dft, stride=_HOP, padding=_WINDOW // 2)
        real, imaginary = parts.transpose(1, 2).square().chunk(2, dim=2)
        power = real + imaginary
        cepstra = (power @ self.triangles + _FLOOR).log10() @ self.cosines.T
        energy = (power.sum(dim=2, keepdim=True) / _FFT_SIZE + _FLOOR).log10()
        orders = [torch.cat([energy, cepstra[:, :, 1:]], dim=2)]
        for _ in range(2):
            edged = torch.cat([orders[-1][:, :1], orders[-1], orders[-1][:, -1:]], dim=1)
            orders.append(edged[:, 2:] - edged[:, :-2])
        return torch.cat(orders, dim=2)


class LcnnLstm(nn.Module):
    """From waves of shape (batch, samples), 0.15 s or longer, to a column of logits."""

    def __init__(self, high_hz: float = 4000, one_class: bool = False) -> None:
        super().__init__()
        self.lfcc = Lfcc(high_hz)

        def norm(channels: int) -> nn.Module:
            return nn.BatchNorm2d(channels, affine=False)

        def stage(inputs: int, outputs: int) -> list[nn.Module]:
            return [
                MaxFeatureMap(inputs, inputs, 1),
                norm(inputs),
                MaxFeatureMap(inputs, outputs, 3),
            ]

        pool = nn.MaxPool2d(2)
        self.body = nn.Sequential(
            *(MaxFeatureMap(1, 32, 5), pool),
            *(*stage(32, 48), pool, norm(48)),
            *(*stage(48, 64), pool),
            *(*stage(64, 32), norm(32)),
            *(*stage(32, 32), pool, nn.Dropout(0.7)),
        )
        self.lstm = nn.LSTM(_STATE_SIZE, _STATE_SIZE // 2, 2, batch_first=True, bidirectional=True)
        self.decision = decision(_STATE_SIZE, 1, one_class)

    def forward(self, waves: Tensor) -> Tensor:
        with full_precision(waves):
            frames = self.lfcc(waves)
        states = self.body(frames[:, None]).transpose(1, 2).flatten(2).float()
        with full_precision(states):
            return self.decision((states + self.lstm(states)[0]).mean(dim=1))
