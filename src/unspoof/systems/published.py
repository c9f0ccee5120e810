"""Someone else's detector: scored as it is, or as the classifier `published`."""

import json
import logging
import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import NonNegativeInt

from unspoof.audio import RATE, Samples
from unspoof.compute import Arrays, Cache, Workers, split_failures
from unspoof.dataset.recordings import Recording, recordings_of
from unspoof.dataset.training_set import Shard, TrainingSet
from unspoof.errors import UnspoofError
from unspoof.io.files import PathLike
from unspoof.native.runtime import Graph
from unspoof.systems.baselines import PUBLISHED_SAMPLES
from unspoof.systems.classifier import GraphClassifier, Scorer
from unspoof.systems.devices import GPU_JOBS, check_device, graph_on
from unspoof.systems.importing import Polarity, import_detector
from unspoof.systems.network import covering, run_on_wave

if TYPE_CHECKING:
    from unspoof.corpora import CorpusSource, Scores

log = logging.getLogger(__name__)

Logits = NDArray[np.float64]

_PIECE_SAMPLES = 4 * RATE
_POLARITY_TRIALS = 100
# Chance passes this, in either direction, once in a thousand corpora.
_SIGNIFICANT_Z = 3.3


class Published(GraphClassifier):
    """`bonafide` states the polarity: the index of the live class, or, for a graph with a single
    output value, whether it is `high` or `low` for live speech. Unstated, it must show clearly in
    the training recordings; stated, they must not clearly contradict it."""

    name = "published"

    source: str
    bonafide: NonNegativeInt | Literal["high", "low"] | None = None

    def train(self, data: TrainingSet) -> Arrays:
        arrays, polarity = import_detector(self.source)
        sample = data.sample_of_each_class(_POLARITY_TRIALS, "polarity")
        logits = np.concatenate(list(sample.map(partial(_of_shard, arrays), "Checking polarity")))
        stated = polarity if self.bonafide is None else self.bonafide
        return arrays | {"live": np.array(self._live_index(logits, sample.is_bonafide, stated))}

    def scorer(self, arrays: Arrays, device: str = "cpu") -> Scorer:
        graph, live = graph_on(arrays, device), int(arrays["live"])
        return lambda clip: float(_log_odds(_logits(graph, arrays, clip.samples), live))

    def _live_index(self, logits: Logits, is_bonafide: NDArray[np.bool_], stated: Polarity) -> int:
        classes = logits.shape[1]
        is_single = not logits[:, 0].any()
        z = [_rank_sum_z(_log_odds(logits, index), is_bonafide) for index in range(classes)]
        choices: list[Polarity] = ["low", "high"] if is_single else list(range(classes))
        advice = f"--set bonafide={'|'.join(map(str, choices))}"
        if stated is None:
            if classes > 2 or max(z) < _SIGNIFICANT_Z:
                raise UnspoofError(
                    f"this corpus does not show which way {self.source} points; state it: {advice}"
                )
            return int(np.argmax(z))
        if stated not in choices:
            raise UnspoofError(f"{self.source} takes {advice}")
        if z[choices.index(stated)] < -_SIGNIFICANT_Z:
            raise UnspoofError(
                f"with bonafide={stated}, {self.source} scores this corpus's spoofs clearly above "
                f"its live speech; check the labels, or {advice}"
            )
        return choices.index(stated)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A published detector as it is. Its scores are higher for bona fide, but not calibrated."""

    arrays: Arrays
    live: int
    device: str = "cpu"

    @cached_property
    def architecture(self) -> str | None:
        """Which baseline it is, if it is one."""
        recipe = self.arrays.get("recipe")
        return None if recipe is None else json.loads(recipe.tobytes())["architecture"]

    def score(
        self,
        corpus: "CorpusSource",
        jobs: int | None = None,
        scheduler: str | None = None,
        device: str | None = None,
    ) -> "Scores":
        """A score for every readable trial; the others are in the result's `failures`."""
        from unspoof.corpora import Scores, as_corpus  # `check` starts faster without pandas.

        corpus, placed = as_corpus(corpus), replace(self, device=device or "cpu")
        if scheduler is None:
            check_device(placed.device)
        if self.architecture:
            part = "each recording" if self.architecture == "lcnn2021" else "the first 4 s of each"
            log.info(
                "Scoring as %s's authors do: %s, without calibration.", self.architecture, part
            )
        with Workers(jobs or (None if placed.device == "cpu" else GPU_JOBS), scheduler) as workers:
            found = workers.each(placed._score, recordings_of(corpus, Cache.default()), "Scoring")
            scores, failures = split_failures(corpus.ids, found)
        return Scores(list(scores), np.array(list(scores.values()), np.float64), failures)

    @cached_property
    def _graph(self) -> Graph:
        return graph_on(self.arrays, self.device)

    def _score(self, recording: Recording) -> float:
        logits = partial(_logits, self._graph, self.arrays)
        if self.architecture in ("aasist", "aasist-l", "rawnet2"):
            spoof, live = logits(next(recording.blocks())[:PUBLISHED_SAMPLES])
            return float(
                live - np.logaddexp(spoof, live) if self.architecture == "rawnet2" else live
            )
        if self.architecture == "lcnn2021":  # A whole block at once, which is under a minute.
            logits = partial(logits, shortest=RATE // 4, longest=math.inf)
        blocks, lengths = zip(*((logits(b), len(b)) for b in recording.blocks()), strict=True)
        return float(_log_odds(np.average(blocks, axis=0, weights=lengths), self.live))


def load_checkpoint(path: PathLike) -> Checkpoint:
    """A baseline's weights, or any other source of `published` whose labels name the live class."""
    arrays, polarity = import_detector(str(path))
    if polarity is None:
        raise UnspoofError(
            f"{path} does not say which of its outputs is bona fide; "
            f"`train published CORPUS --set source={path}` finds out"
        )
    return Checkpoint(arrays, polarity if isinstance(polarity, int) else int(polarity == "high"))


def _logits(
    graph: Graph,
    arrays: Arrays,
    samples: Samples,
    shortest: int = RATE,
    longest: float = _PIECE_SAMPLES,
) -> Logits:
    """The smallest output, averaged over pieces that cover the samples. One value y is [0, y]."""
    fixed = graph.input.shape[-1]
    length = fixed if isinstance(fixed, int) else int(np.clip(len(samples), shortest, longest))
    pieces = covering(samples, length)
    if "normalise" in arrays:
        pieces = [(piece - piece.mean()) / np.sqrt(piece.var() + 1e-7) for piece in pieces]
    outputs = [min(run_on_wave(graph, piece), key=np.size).ravel() for piece in pieces]
    mean = np.array(outputs, np.float64).mean(axis=0)
    if not np.isfinite(mean).all():
        raise UnspoofError("the published detector gave a score that is not a number")
    return np.append(0, mean) if len(mean) == 1 else mean


def _of_shard(arrays: Arrays, shard: Shard) -> Logits:
    graph = Graph(arrays["onnx"])
    return np.array([_logits(graph, arrays, recording.clip().samples) for recording in shard])


def _log_odds(logits: Logits, live: int) -> Logits:
    return logits[..., live] - np.logaddexp.reduce(np.delete(logits, live, axis=-1), axis=-1)


def _rank_sum_z(scores: NDArray[np.float64], is_bonafide: NDArray[np.bool_]) -> float:
    """How far live speech outranks spoofs, in standard errors."""
    wins = np.sign(scores[is_bonafide][:, None] - scores[~is_bonafide])
    return float(wins.sum() / math.sqrt(wins.size * (len(scores) + 1) / 3))
