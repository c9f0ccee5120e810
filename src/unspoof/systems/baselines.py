"""`aasist`, `aasist-l`, `rawnet2` and `lcnn2021`: the challenges' neural baselines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from unspoof.audio import RATE, Samples
from unspoof.compute import Arrays
from unspoof.dataset.training_set import TrainingSet
from unspoof.systems.classifier import GraphClassifier, Scorer
from unspoof.systems.devices import graph_on
from unspoof.systems.network import Crops, Loss, Training, covering, descend, torch_device
from unspoof.systems.outputs import margin

PUBLISHED_SAMPLES = 64_600


@dataclass(frozen=True)
class Waveform:
    """As the papers take it, with its level and its silences."""

    def extract(self, samples: Samples) -> Samples:
        return samples


class Baseline(Training, GraphClassifier):
    """A network that takes crops of one length. The defaults are its authors'."""

    crop_samples: int = Field(PUBLISHED_SAMPLES, ge=4000, le=30 * RATE)
    epochs: int = Field(100, ge=1, le=1000)
    batch_size: int = Field(24, ge=2, le=4096)
    learning_rate: float = Field(1e-4, gt=0, le=0.1)
    best_epoch: bool = True

    @property
    def view(self) -> Waveform:
        return Waveform()

    @property
    def recipe(self) -> dict[str, Any]:
        return {"architecture": self.name, "one_class": self.is_one_class}

    def train(self, data: TrainingSet) -> Arrays:
        with torch_device(data) as device:
            from unspoof.systems.networks.architectures import build, stored

            network = build(**self.recipe).to(device)
            crops = Crops(data, self.view, self.crop_samples, self.batch_size, self, is_fixed=True)
            epochs = descend(network, crops, self.epochs, self.learning_rate, self)
            return stored(network, self.recipe, self.crop_samples) | {"epochs": epochs}

    def scorer(self, arrays: Arrays, device: str = "cpu") -> Scorer:
        graph = graph_on(arrays, device)

        def score(samples: Samples) -> float:
            pieces = covering(samples, self.crop_samples)
            return float(np.mean([margin(graph(piece[None])[0]) for piece in pieces]))

        return lambda clip: score(clip.samples)


class Aasist(Baseline):
    name = "aasist"

    loss: Loss = "weighted"


class LightAasist(Aasist):
    name = "aasist-l"


class RawNet2(Baseline):
    name = "rawnet2"

    batch_size: int = Field(32, ge=2, le=4096)
    loss: Loss = "weighted"


class Lcnn2021(Baseline):
    name = "lcnn2021"

    high_hz: float = Field(4000, ge=1000, le=RATE / 2)
    batch_size: int = Field(64, ge=2, le=4096)
    learning_rate: float = Field(3e-4, gt=0, le=0.1)

    @property
    def recipe(self) -> dict[str, Any]:
        return super().recipe | {"high_hz": self.high_hz}
