"""Gradient descent an epoch at a time, with all of its state in plain arrays between epochs."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from unspoof.metrics import eer
from unspoof.systems.outputs import margin

Arrays = dict[str, NDArray[Any]]
Batch = tuple[NDArray[np.float32], NDArray[np.bool_]]
Criterion = Callable[[Tensor, Tensor], Tensor]

_WARM_UP_SHARE = 0.05
_LABEL_SMOOTHING = 0.001
_LIVE_COSINE, _SPOOF_COSINE, _COSINE_SCALE = 0.9, 0.2, 20


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware multiplies it, which triples the speed of a processor too."""
    if device.type == "cuda":  # Before Ampere it is emulated, and slower than float32.
        is_native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        is_native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=is_native)


def cross_entropy(logits: Tensor, is_bonafide: Tensor, live_weight: float = 0.5) -> Tensor:
    """Each live trial has the weight `live_weight`, and each spoof the rest of 1."""
    targets = (is_bonafide.float() - _LABEL_SMOOTHING).abs()
    weights = torch.where(is_bonafide, live_weight, 1 - live_weight)
    return nn.functional.binary_cross_entropy_with_logits(logits, targets, weights / weights.mean())


def oc_softmax(cosines: Tensor, is_bonafide: Tensor) -> Tensor:
    """Zhang et al., 2021: live speech is drawn into a narrow cone, and spoofs out of a wide one."""
    shortfall = torch.where(is_bonafide, _LIVE_COSINE - cosines, cosines - _SPOOF_COSINE)
    return nn.functional.softplus(_COSINE_SCALE * shortfall).mean()


@dataclass(eq=False)
class Descent:
    """AdamW on a loss, with a warm-up and then a cosine decay over `steps`."""

    network: nn.Module
    learning_rate: float
    steps: int
    criterion: Criterion = cross_entropy

    def __post_init__(self) -> None:
        groups = [{"params": group} for group in self._groups()]
        self._optimiser = torch.optim.AdamW(groups, self.learning_rate, fused=True)
        self._device = next(self.network.parameters()).device

    def run(self, batches: Iterable[Batch], first_step: int) -> float:
        """Take a step on each batch, and give their mean loss."""
        self.network.train()
        losses = []
        for step, batch in enumerate(batches, first_step):
            decay = (1 + math.cos(math.pi * step / self.steps)) / 2
            for group, rate in zip(self._optimiser.param_groups, self._rates(step), strict=True):
                group["lr"] = rate * decay
            loss = self._loss(*map(self._to_device, batch))
            self._optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            self._optimiser.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean().item()

    @torch.no_grad()
    def assess(self, batches: Iterable[Batch]) -> tuple[float, float]:
        """The EER and the loss on trials that teach the network nothing."""
        self.network.eval()
        pairs = [(self._scores(self._to_device(x)).cpu(), torch.from_numpy(y)) for x, y in batches]
        scores, is_bonafide = map(torch.cat, zip(*pairs, strict=True))
        rate = eer(scores[is_bonafide].numpy(), scores[~is_bonafide].numpy())
        return rate, self.criterion(scores, is_bonafide).item()

    def _groups(self) -> list[list[nn.Parameter]]:
        return [[p for p in self.network.parameters() if p.requires_grad]]

    def _rates(self, step: int) -> list[float]:
        """Each group's learning rate, before the decay."""
        return [self.learning_rate * min(1, (step + 1) / (_WARM_UP_SHARE * self.steps))]

    def _loss(self, inputs: Tensor, is_bonafide: Tensor) -> Tensor:
        return self.criterion(self._scores(inputs), is_bonafide)

    def _scores(self, inputs: Tensor) -> Tensor:
        return margin(self._outputs(inputs))

    def _outputs(self, inputs: Tensor) -> Tensor:
        with autocast(self._device):
            return self.network(inputs).float()

    def _to_device(self, values: NDArray[Any]) -> Tensor:
        """Without waiting for a GPU, so that the next batch is cut while it works."""
        tensor = torch.from_numpy(values)
        is_gpu = self._device.type == "cuda"
        return tensor.pin_memory().to(self._device, non_blocking=True) if is_gpu else tensor

    def state(self) -> Arrays:
        tensors: dict[str, Tensor] = dict(self.network.state_dict())
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser/{index}/{name}": value for name, value in moments.items()}
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}

    def restore(self, state: Arrays) -> None:
        weights: dict[str, Tensor] = {}
        moments: dict[int, dict[str, Tensor]] = {}
        for name, array in state.items():
            if name.startswith("optimiser/"):
                _, index, moment = name.split("/")
                moments.setdefault(int(index), {})[moment] = torch.tensor(array)
            else:
                weights[name] = torch.tensor(array)
        self.network.load_state_dict(weights)
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
