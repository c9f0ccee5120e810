"""Learn to fuse systems on one set of scores, and apply that to another."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from unspoof.corpora import Corpus, Scores
from unspoof.corpora.ids import locate
from unspoof.errors import UnspoofError
from unspoof.experiments.joining import examples, join, scored_partition
from unspoof.models.calibration import fit_fusion

log = logging.getLogger(__name__)


def fuse(
    scores: Sequence[Scores],
    key: Corpus,
    apply: Sequence[Scores],
    *,
    partition: str | None = None,
    allow_missing: bool = False,
) -> Scores:
    """Fit on `scores`, by default on `dev`, and fuse `apply`: the same systems in the same order.

    The result is a log likelihood ratio. With one system, this is calibration.
    """
    if len(scores) != len(apply):
        raise UnspoofError(f"fitting on {len(scores)} score files needs as many to --apply to")
    partition = partition or scored_partition(scores[0], key, ("dev", "progress", "train"))
    joined = join(scores[0], key, "the first file to fit on", partition, allow_missing)
    is_bonafide = joined.trials.is_bonafide
    fusion = fit_fusion(_side_by_side(scores, "fit on")[joined.rows], is_bonafide)
    weights = ", ".join(f"{weight:.4g}" for weight in fusion.weights)
    counts = f"{is_bonafide.sum():,} bona fide and {(~is_bonafide).sum():,} spoof trials"
    log.info("Fitted on %s: weights %s; bias %.4g.", counts, weights, fusion.bias)
    if seen := int((locate(apply[0].ids, joined.trials.ids) >= 0).sum()):
        log.warning("%d of the fused trials were also fitted on, which flatters them.", seen)
    return Scores(apply[0].ids, fusion(_side_by_side(apply, "apply to")))


def _side_by_side(systems: Sequence[Scores], role: str) -> NDArray[np.float64]:
    """The scores [trial, system], in the order of the first system's IDs."""
    first, columns = systems[0], []
    for number, system in enumerate(systems, 1):
        rows = locate(first.ids, system.ids)
        odd = [first.ids[row] for row in np.flatnonzero(rows < 0).tolist()]
        odd += [system.ids[row] for row in np.setdiff1d(np.arange(len(system)), rows).tolist()]
        if odd:
            raise UnspoofError(
                f"files 1 and {number} to {role} differ in {len(odd):,} IDs ({examples(odd)})"
            )
        columns.append(system.values[rows])
    return np.column_stack(columns)
