"""`probe`: linear heads on a frozen encoder. Embeddings are cached, so new heads are cheap."""

import functools
import math
from collections.abc import Iterator
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from unspoof.audio import RATE
from unspoof.audio.conditions import hindrances
from unspoof.compute import Arrays, digest, shards
from unspoof.dataset.recordings import Clip
from unspoof.dataset.training_set import Shard, TrainingSet
from unspoof.estimators.ridge import Vector, fit_ridge, fit_wide_ridge
from unspoof.runtime import Content, Graph, as_array, read_onnx
from unspoof.systems.balance import balance, discounts, halved, measure
from unspoof.systems.classifier import Classifier, Output, Scorer
from unspoof.systems.network import Crops, Real, frame_outputs, torch_device
from unspoof.systems.passband import Passband
from unspoof.systems.pretrained import load_layers, weights_digest

_BATCH = 2048
# Wider embeddings are fitted so many recordings at a time, which takes 8 GB for wav2vec 2.0's.
_WIDEST, _HELD = 12_000, 25_000
_SHAPING = 10_000
_PLENTY, _DISCOUNT = 30, 0.4
_OVERHEARD = (0.05, 0.2)  # Each head hears a little of the other's audio, which steadies it.

_in_use: "WeakValueDictionary[str, Embedder]" = WeakValueDictionary()


class Embedder:
    """An encoder's states, and their mean and deviation over time.

    Probes with the same graph share one, so it runs once on a clip for all of them.
    """

    def __init__(self, content: Content, key: str) -> None:
        self.content, self._key = content, key
        self._states: WeakKeyDictionary[Clip, Real] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[object, ...]:
        return embedder_of, (self.content,)

    @functools.cached_property
    def graph(self) -> Graph:
        return Graph(self.content)

    def states(self, clip: Clip) -> Real:
        if clip not in self._states:
            self._states[clip] = frame_outputs(self.graph, Passband().extract(clip.samples))
        return self._states[clip]

    def __call__(self, clip: Clip) -> Real:
        def compute() -> Arrays:
            states = self.states(clip)
            return {"embedding": np.concatenate([states.mean(axis=0), states.std(axis=0)])}

        return clip.derive(("embedding", self._key), compute)["embedding"]

    def of_shard(self, shard: Shard) -> Real:
        return np.stack([self(recording.clip()) for recording in shard])


def embedder_of(content: Content) -> Embedder:
    key = digest(content)
    return _in_use.setdefault(key, Embedder(content, key))


class Probe(Classifier):
    """Two ridge regressions, for clean and for degraded audio, blended by how a clip measures.

    `pretrained` may also be an ONNX file from waves to states, such as another probe's graph.
    """

    name = "probe"

    pretrained: str = "facebook/wav2vec2-base-960h"
    layers: int = Field(4, ge=1, le=48)
    conv_channels: int | None = Field(None, ge=8)
    penalty: float = Field(0.2, ge=0.01)
    quantise: bool = True

    def train(self, data: TrainingSet) -> Arrays:
        return self.fit(embedder_of(self.graph(data)), data)

    def fit(self, embedder: Embedder, data: TrainingSet) -> Arrays:
        snr, bands, seconds = measure(data)
        is_live, blend = data.is_bonafide, blended(snr, bands)
        shares = balance(snr, bands, seconds, is_live) * discounts(data, _PLENTY, _DISCOUNT)
        shares = np.column_stack(
            [halved(shares * head, is_live) for head in (blend + _OVERHEARD).T]
        )
        data, places = data.distinct()
        targets, merged = np.where(data.is_bonafide, 1.0, -1), np.zeros((len(data), len(shares.T)))
        np.add.at(merged, places, shares)

        def batches(mask: NDArray[np.bool_], size: int) -> Iterator[tuple[Real, Vector, Vector]]:
            parts = data.where(mask).map(embedder.of_shard, "Encoding")
            embeddings = (row for part in parts for row in part)
            for rows in map(list, shards(np.flatnonzero(mask).tolist(), size)):
                yield (
                    np.fromiter(embeddings, (np.float32, width), len(rows)),
                    targets[rows],
                    merged[rows],
                )

        width = len(embedder(data.recordings[0].clip()))
        if width <= min(max(len(data), _BATCH), _WIDEST):
            weights, biases = fit_ridge(batches(np.ones(len(data), bool), _BATCH), self.penalty)
        else:
            turns = data.dealt(math.ceil(len(data) / _HELD))
            tables = (each for turn in np.unique(turns) for each in batches(turns == turn, _HELD))
            weights, biases = fit_wide_ridge(tables, self.penalty)
        return {"onnx": embedder.content, "weights": weights.astype(np.float32), "biases": biases}

    def scorer(self, arrays: Arrays) -> Scorer:
        embedder, heads, biases = embedder_of(arrays["onnx"]), arrays["weights"], arrays["biases"]
        embedder.graph  # noqa: B018  (A graph that cannot run is refused on loading.)

        def score(clip: Clip) -> Output:
            blend = blended(*clip.conditions).astype(np.float32)
            on_means, on_deviations = np.split(blend @ heads, 2)
            states, embedding = embedder.states(clip), embedder(clip)
            means, deviations = np.split(embedding, 2)
            # Each frame's part in the means and deviations, so that their mean is the score.
            spreads = np.square(states - means) @ (on_deviations / (deviations + 1e-9))
            frames = states @ on_means + spreads + blend @ biases
            over_clip = Passband().over_clip(frames, clip.samples)
            return Output(float(frames.mean()), over_clip, embedding)

        return score

    def graph(self, data: TrainingSet) -> Content:
        if self.pretrained.lower().endswith(".onnx"):
            return read_onnx(self.pretrained)
        with torch_device(data):
            import torch

            from unspoof.systems.networks.encoder import WithNeurons, narrow_convolutions
            from unspoof.systems.networks.framewise import States
            from unspoof.systems.networks.graphs import to_onnx

            layers = load_layers(self.pretrained, self.layers, self.conv_channels)
            # Only the first recordings shape the graph, so adding more keeps its embeddings.
            first = data.where(np.arange(len(data)) < _SHAPING)

            def export() -> Arrays:
                rng, crops = first.rng("shaping"), Crops(first, Passband(), RATE, 48)
                waves = crops.cut(rng.choice(len(first), crops.batch_size), RATE, rng)
                if self.conv_channels:
                    narrow_convolutions(layers.model, self.conv_channels, torch.from_numpy(waves))
                network = States(WithNeurons(layers))
                return {"onnx": as_array(to_onnx(network, waves[0], self.quantise, waves))}

            key = "states", weights_digest(layers), self.conv_channels, self.quantise, first.key
            return data.cache.remember(key, export)["onnx"]


def blended(snr: ArrayLike, bandwidth: ArrayLike) -> Vector:
    """The heads' shares, on the last axis. The second has all on a telephone, or below 17 dB."""
    noisy, narrow, _ = hindrances(snr, bandwidth, np.zeros_like(snr)).T
    degraded = np.clip(np.maximum(2 * noisy - 0.3, narrow), 0, 1)
    return np.stack([1 - degraded, degraded], axis=-1)
