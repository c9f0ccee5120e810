"""Training an encoder and its head on crops that may be degraded, stretched and spliced."""

import re
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from unspoof.audio import FRAME
from unspoof.systems.networks.degrading import at_length, degraded
from unspoof.systems.networks.fitting import Descent

_HEAD_RATE = 5e-4
_WARM_UP_SHARE = 0.08
_SPEEDS = (0.84, 0.9, 0.96, 1.05, 1.12, 1.2)
_SHORT_FRAMES, _SHORT_WEIGHT = 15, 0.3
_LABEL_SMOOTHING = 0.01


def unfreeze(layers: nn.Module, part: str) -> None:
    """`transformer` halves a step's time. `all` still leaves out the positional convolution, which
    has a costly gradient and nothing to learn."""
    for name, weight in layers.named_parameters():
        is_transformer = bool(re.search(r"\blayers\.", name))
        weight.requires_grad_("pos_conv" not in name if part == "all" else is_transformer)


@dataclass(eq=False, kw_only=True)
class FineTuning(Descent):
    """Descent for an `EncoderWithHead`, as these settings of `encoder` ask."""

    settings: Any

    def _groups(self) -> list[list[nn.Parameter]]:
        groups = (
            [p for p in part.parameters() if p.requires_grad] for part in self.network.children()
        )
        return [group for group in groups if group]

    def _rates(self, step: int) -> list[float]:
        """The layers' rate rises from nothing, so that the head learns first."""
        if len(self._optimiser.param_groups) == 1:  # The layers are frozen.
            return super()._rates(step)
        warm_up = min(1, step / (_WARM_UP_SHARE * self.steps)) ** 2
        return [self.learning_rate * warm_up, _HEAD_RATE]

    def _scores(self, inputs: Tensor) -> Tensor:
        return self._outputs(inputs).mean(dim=1)

    def _loss(self, waves: Tensor, is_bonafide: Tensor) -> Tensor:
        if torch.rand(1) < self.settings.stretches:
            length, speed = waves.shape[1], _SPEEDS[torch.randint(len(_SPEEDS), ())]
            waves = at_length(waves, FRAME * round(length / speed / FRAME))[:, :length]
        if self.settings.passband:
            waves = degraded(waves, self.settings.degrade)
        if self.settings.head != "frames":
            return super()._loss(waves, is_bonafide)
        chances, places = torch.rand(2, len(waves), device=waves.device)
        joins = torch.where(chances < self.settings.splices, 0.2 + 0.6 * places, 1)
        labels = torch.stack([is_bonafide, is_bonafide.roll(1)], dim=1)
        return spliced_loss(self._outputs(spliced(waves, joins)), labels, joins)


def spliced(waves: Tensor, joins: Tensor) -> Tensor:
    """Each wave goes over to the one before it at its share `joins` of the length."""
    times = torch.arange(waves.shape[1], device=waves.device) / waves.shape[1]
    return torch.where(times < joins[:, None], waves, waves.roll(1, dims=0))


def spliced_loss(logits: Tensor, is_bonafide: Tensor, joins: Tensor) -> Tensor:
    """On the mean of either side of the join, and less so on short runs, which place a fake."""
    times = (torch.arange(logits.shape[1], device=logits.device) + 0.5) / logits.shape[1]
    sides = torch.stack([times < joins[:, None], times >= joins[:, None]], dim=1).float()
    targets = (is_bonafide.float() - _LABEL_SMOOTHING).abs()
    means = (sides * logits[:, None]).sum(dim=2) / sides.sum(dim=2).clamp(min=1)
    whole = functional.binary_cross_entropy_with_logits(means, targets, 2 * sides.mean(dim=2))
    by_frame = torch.stack([logits, (sides * targets[:, :, None]).sum(dim=1)])
    short = functional.binary_cross_entropy_with_logits(
        *functional.avg_pool1d(by_frame, _SHORT_FRAMES)
    )
    return whole + _SHORT_WEIGHT * short
