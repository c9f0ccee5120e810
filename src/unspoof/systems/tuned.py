"""`tuned`: a pretrained encoder, fine-tuned throughout to score every frame."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from unspoof.audio import RATE
from unspoof.compute import Arrays, digest
from unspoof.dataset.recordings import Clip
from unspoof.dataset.training_set import Shard, TrainingSet
from unspoof.runtime import Graph, as_array
from unspoof.systems.balance import balance, discounts, halved, measure
from unspoof.systems.classifier import Classifier, Output, Scorer
from unspoof.systems.network import at_least, frame_outputs, torch_device
from unspoof.systems.passband import Passband
from unspoof.systems.pretrained import DISTILL_MOS, load_layers, weights_digest

if TYPE_CHECKING:
    import torch

    from unspoof.systems.networks.framewise import Batch, FrameLogits

Halves = NDArray[np.float16]

_CROP_SAMPLES = (3 * RATE // 2, 2 * RATE, 3 * RATE)
_SPEEDS = (0.84, 0.9, 0.96, 1.05, 1.12, 1.2)
_ROUND_STEPS = 250
_HELD_SECONDS = 100 * 3600  # 11 GB. A larger corpus is learnt a part at a time.
_EXAMPLES = 48
_PLENTY, _DISCOUNT = 60, 0.5


@dataclass(frozen=True, eq=False)
class Speech:
    """Recordings as the encoders hear them, in memory, with the chance of drawing each."""

    waves: Sequence[Halves]
    is_bonafide: NDArray[np.bool_]
    shares: NDArray[np.float64]

    @classmethod
    def of(cls, data: TrainingSet) -> Self:
        snr, bands, seconds = measure(data)
        shares = balance(snr, bands, seconds, data.is_bonafide)
        shares *= discounts(data, _PLENTY, _DISCOUNT)
        distinct, places = data.distinct()
        heard = [wave for part in distinct.map(_heard, "Loading speech") for wave in part]
        waves = [heard[place] for place in places]
        return cls(waves, data.is_bonafide, halved(shares, data.is_bonafide))

    def draw(
        self, count: int, length: int, rng: np.random.Generator
    ) -> tuple[Halves, NDArray[np.bool_]]:
        rows = np.searchsorted(self._cumulative, rng.random(count) * self._cumulative[-1])
        wholes = [at_least(self.waves[row], length) for row in rows]
        crops = [whole[rng.integers(len(whole) - length + 1) :][:length] for whole in wholes]
        return np.stack(crops), self.is_bonafide[rows]

    @functools.cached_property
    def _cumulative(self) -> NDArray[np.float64]:
        return np.cumsum(self.shares)


def _heard(shard: Shard) -> list[Halves]:
    return [Passband().extract(each.clip().samples).astype(np.float16) for each in shard]


class Tuned(Classifier):
    """`splices` of the crops join two recordings of any classes, so that a join is no cue.

    `degrade` scales the chance of rooms, noise and telephones, and `stretches` of the batches are
    played at another speed.
    """

    name = "tuned"

    pretrained: str = DISTILL_MOS
    layers: int = Field(7, ge=1, le=48)
    conv_channels: int | None = Field(None, ge=8)
    steps: int = Field(2000, ge=1, le=10_000_000)
    batch_size: int = Field(16, ge=2, le=4096)
    learning_rate: float = Field(2e-4, gt=0, le=0.1)
    degrade: float = Field(1, ge=0, le=2)
    stretches: float = Field(0.5, ge=0, le=1)
    splices: float = Field(0.2, ge=0, le=1)
    quantise: bool = True

    def train(self, data: TrainingSet) -> Arrays:
        turns = math.ceil(data.seconds / _HELD_SECONDS)
        dealt = data.dealt(turns)
        speech = functools.lru_cache(1)(lambda turn: Speech.of(data.where(dealt == turn)))
        rounds = max(math.ceil(self.steps / _ROUND_STEPS), min(turns, self.steps))
        with torch_device(data) as device:
            import torch

            from unspoof.systems.networks.framewise import Tuning
            from unspoof.systems.networks.graphs import to_onnx

            examples = speech(0).draw(_EXAMPLES, RATE, data.rng("examples"))[0].astype(np.float32)
            network = self._network(examples, device)
            key = self, digest(data.classes), data.device, weights_digest(network.states)
            tuning = Tuning(network, self.learning_rate, self.steps, self.degrade)

            def run_round(state: Arrays, index: int) -> Arrays:
                first, last = (self.steps * each // rounds for each in (index, index + 1))
                rng = data.rng(f"round {index}")
                tuning.restore(state)
                torch.manual_seed(rng.integers(2**31))
                tuning.tune(
                    self._batches(speech(index * turns // rounds), last - first, rng), first
                )
                return tuning.state()

            tuning.restore(data.iterate("Fine-tuning", key, tuning.state, run_round, rounds))
            graph = to_onnx(tuning.average, examples[0], self.quantise, examples)
        return {"onnx": as_array(graph)}

    def scorer(self, arrays: Arrays) -> Scorer:
        graph, view = Graph(arrays["onnx"]), Passband()

        def score(clip: Clip) -> Output:
            logits = frame_outputs(graph, view.extract(clip.samples))
            return Output(float(logits.mean()), view.over_clip(logits, clip.samples))

        return score

    def _network(self, examples: NDArray[np.float32], device: "torch.device") -> "FrameLogits":
        import torch

        from unspoof.systems.networks.encoder import narrow_convolutions
        from unspoof.systems.networks.framewise import FrameLogits

        layers = load_layers(self.pretrained, self.layers, self.conv_channels).to(device)
        waves = torch.from_numpy(examples).to(device)
        if self.conv_channels:
            narrow_convolutions(layers.model, self.conv_channels, waves)
        if self.pretrained == DISTILL_MOS:
            layers.steady(waves)
        for name, weight in layers.named_parameters():
            # The wide convolution that places frames has a costly gradient, and nothing to learn.
            weight.requires_grad_("pos_conv" not in name)
        return FrameLogits(layers, waves).to(device)

    def _batches(self, speech: Speech, count: int, rng: np.random.Generator) -> Iterator["Batch"]:
        from unspoof.systems.networks.framewise import Batch

        for _ in range(count):
            length = int(rng.choice(_CROP_SAMPLES))
            speed = rng.choice(_SPEEDS) if rng.random() < self.stretches else 1
            is_spliced = rng.random(self.batch_size) < self.splices
            joins = np.where(is_spliced, rng.uniform(0.2, 0.8, self.batch_size), 1)
            crops = speech.draw(self.batch_size, round(speed * length), rng)
            yield Batch(*crops, joins.astype(np.float32), length)
