"""Heads from an encoder's states, of shape (batch, frames, width), to a row of logits each."""

from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from unspoof.systems.networks.blocks import decision, full_precision

_SIZE, _FRAME_SIZE = 128, 192


class FrameHead(nn.Module):
    """A logit for each frame, from states that are standardised by these examples of them."""

    centre: Tensor
    scale: Tensor

    def __init__(self, examples: Tensor) -> None:
        super().__init__()
        scale, centre = torch.std_mean(examples, dim=(0, 1))
        self.register_buffer("centre", centre)
        self.register_buffer("scale", scale + 0.2 * scale.median())
        hidden = nn.Linear(len(scale), _FRAME_SIZE), nn.GELU(), nn.Dropout(0.1)
        self.layers = nn.Sequential(*hidden, nn.Linear(_FRAME_SIZE, 1))

    def forward(self, states: Tensor) -> Tensor:
        return self.layers((states - self.centre) / self.scale)[:, :, 0]


class PoolingHead(nn.Module):
    """A learnt mean of the layers, then its mean and deviation over time, to one logit.

    If `attentive`, the frames are weighted by attention (Okabe et al., 2018).
    """

    def __init__(self, layers: int, size: int, attentive: bool, one_class: bool) -> None:
        super().__init__()
        self.sizes = [size] * layers
        self.layer_logits = nn.Parameter(torch.zeros(layers))
        self.project = nn.Sequential(nn.Linear(size, _SIZE), nn.GELU())
        self.attention = (
            nn.Sequential(nn.Linear(_SIZE, _SIZE), nn.Tanh(), nn.Linear(_SIZE, 1, bias=False))
            if attentive
            else None
        )
        self.embedding = nn.Linear(2 * _SIZE, _SIZE)
        self.decision = decision(_SIZE, 1, one_class, dropout=0.1)

    def forward(self, states: Tensor) -> Tensor:
        with full_precision(states):
            layers = torch.stack(states.float().split(self.sizes, dim=2))
            # At one scale, or the layer with the largest values would count most from the start.
            layers = functional.layer_norm(layers, self.sizes[:1])
            shares = self.layer_logits.softmax(dim=0)[:, None, None, None]
            frames = self.project((shares * layers).sum(dim=0))
            focus = self.attention(frames) if self.attention else torch.zeros_like(frames)
            weights = focus.softmax(dim=1)
            mean = (weights * frames).sum(dim=1)
            deviation = ((weights * (frames - mean[:, None]).square()).sum(dim=1) + 1e-5).sqrt()
            return self.decision(self.embedding(torch.cat([mean, deviation], dim=1)))


class EncoderWithHead(nn.Module):
    """A `linear` head is fitted afterwards, so a `frames` head stands in for it here."""

    def __init__(
        self, states: nn.Module, head: str, one_class: bool, examples: NDArray[np.float32]
    ) -> None:
        super().__init__()
        self.states, waves = states, torch.from_numpy(examples)
        if head in ("weighted", "attentive"):
            layers = states.get_submodule("layers")(waves[:1])
            self.head: nn.Module = PoolingHead(
                len(layers), layers[0].shape[2], head == "attentive", one_class
            )
        else:
            self.head = FrameHead(states(waves))

    def train(self, mode: bool = True) -> Self:
        """Frozen layers have no dropout."""
        super().train(mode)
        self.states.train(mode and any(p.requires_grad for p in self.states.parameters()))
        return self

    def forward(self, waves: Tensor) -> Tensor:
        return self.head(self.states(waves))
