"""`published`: someone else's detector, from ONNX, transformers or a baseline's checkpoint."""

import math
import re
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from unspoof.audio import RATE, Samples
from unspoof.compute import Arrays
from unspoof.dataset.training_set import Shard, TrainingSet
from unspoof.errors import UnspoofError
from unspoof.files import CHECKPOINT_SUFFIXES
from unspoof.runtime import Content, Graph, as_array, read_onnx
from unspoof.systems.checkpoint import load_checkpoint
from unspoof.systems.classifier import GraphClassifier, Scorer
from unspoof.systems.network import covering, torch_device
from unspoof.systems.pretrained import LOADING, transformers_for

_PIECE_SAMPLES = 4 * RATE
_POLARITY_TRIALS = 100
# Chance passes this, in either direction, once in a thousand corpora.
_CLEAR_Z = 3.3


class Published(GraphClassifier):
    """`bonafide` states the polarity: the index of the live class, or, for a graph with a single
    output value, whether it is `high` or `low` for live speech. Unstated, it must show clearly in
    the training recordings; stated, they must not clearly contradict it."""

    name = "published"

    source: str
    bonafide: NonNegativeInt | Literal["high", "low"] | None = None

    def train(self, data: TrainingSet) -> Arrays:
        arrays, named = self._read(data)
        sample = data.sample_of_each_class(_POLARITY_TRIALS, "polarity")
        outputs = np.concatenate(list(sample.map(partial(_outputs, arrays), "Checking polarity")))
        stated = named if self.bonafide is None else self.bonafide
        return arrays | {"live": np.array(self._live_index(outputs, sample.is_bonafide, stated))}

    def scorer_of(self, graph: Graph, arrays: Arrays) -> Scorer:
        live = int(arrays["live"])
        return lambda clip: float(_contrast(_run(graph, clip.samples), live))

    def _live_index(
        self, outputs: NDArray[np.float64], is_bonafide: NDArray[np.bool_], stated: int | str | None
    ) -> int:
        classes = outputs.shape[1]
        is_single = not outputs[:, 0].any()
        leads = [_lead(_contrast(outputs, index), is_bonafide) for index in range(classes)]
        choices = ["low", "high"] if is_single else list(range(classes))
        advice = f"--set bonafide={'|'.join(map(str, choices))}"
        if stated is None:
            if classes > 2 or max(leads) < _CLEAR_Z:
                raise UnspoofError(
                    f"this corpus does not show which way {self.source} points; state it: {advice}"
                )
            return int(np.argmax(leads))
        if stated not in choices:
            raise UnspoofError(f"{self.source} takes {advice}")
        index = choices.index(stated)  # type: ignore[arg-type]
        if leads[index] < -_CLEAR_Z:
            raise UnspoofError(
                f"with bonafide={stated}, {self.source} scores this corpus's spoofs clearly above "
                f"its live speech; check the labels, or {advice}"
            )
        return index

    def _read(self, data: TrainingSet) -> tuple[Arrays, int | str | None]:
        """The detector's graph, and its polarity if the source states that."""
        if self.source.lower().endswith(".onnx"):
            return {"onnx": read_onnx(self.source)}, None
        if self.source.lower().endswith(CHECKPOINT_SUFFIXES) and not Path(self.source).is_dir():
            checkpoint = load_checkpoint(self.source)
            return checkpoint.arrays, "high" if checkpoint.architecture == "lcnn2021" else 1
        content, named = self._export(data)
        return {"onnx": content}, named

    def _export(self, data: TrainingSet) -> tuple[Content, int | None]:
        """The classifier's graph, and the one class that its own labels call live, if any."""
        with torch_device(data), transformers_for(self.source) as transformers:
            from unspoof.systems.networks.encoder import WaveformLogits
            from unspoof.systems.networks.graphs import to_onnx

            model, loading = transformers.AutoModelForAudioClassification.from_pretrained(
                self.source, output_loading_info=True, **LOADING
            )
            inputs = transformers.AutoFeatureExtractor.from_pretrained(self.source)
            if any("classifier" in name for name in loading["missing_keys"]):
                raise UnspoofError(f"{self.source} has no trained classifier; use it as `encoder`")
            if not hasattr(model.config, "conv_dim") or inputs.sampling_rate != RATE:
                raise UnspoofError(
                    f"{self.source} does not take 16 kHz waveforms; "
                    "export it to ONNX with its front end, and give that file"
                )
            content = to_onnx(WaveformLogits(model, inputs.do_normalize), np.ones(RATE, np.float32))
        words = re.compile("bona.?fide|real|genuine|human|live", re.IGNORECASE)
        live = [index for index, label in model.config.id2label.items() if words.fullmatch(label)]
        return as_array(content), live[0] if len(live) == 1 else None


def _run(graph: Graph, samples: Samples) -> NDArray[np.float64]:
    """The smallest output, averaged over pieces that cover the clip. One value y is [0, y]."""
    shape = graph.input.shape
    is_fixed = isinstance(shape[-1], int)
    length = shape[-1] if is_fixed else min(max(len(samples), RATE), _PIECE_SAMPLES)
    pieces = (piece.reshape([1] * (len(shape) - 1) + [-1]) for piece in covering(samples, length))
    outputs: list[Any] = [min(graph(piece), key=np.size).ravel() for piece in pieces]
    mean = np.array(outputs, np.float64).mean(axis=0)
    if not np.isfinite(mean).all():
        raise UnspoofError("the published detector gave a score that is not a number")
    return np.append(0, mean) if len(mean) == 1 else mean


def _outputs(arrays: Arrays, shard: Shard) -> NDArray[np.float64]:
    graph = Graph(arrays["onnx"])
    return np.array([_run(graph, recording.clip().samples) for recording in shard])


def _contrast(outputs: NDArray[np.float64], live: int) -> NDArray[np.float64]:
    return outputs[..., live] - np.logaddexp.reduce(np.delete(outputs, live, axis=-1), axis=-1)


def _lead(scores: NDArray[np.float64], is_bonafide: NDArray[np.bool_]) -> float:
    """How far live speech outranks spoofs, in standard errors of the rank-sum test."""
    wins = np.sign(scores[is_bonafide][:, None] - scores[~is_bonafide])
    return float(wins.sum() / math.sqrt(wins.size * (len(scores) + 1) / 3))
