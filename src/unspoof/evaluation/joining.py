"""Join scores to a key by ID, never by row."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unspoof.corpora import Corpus, Scores, SpeakerScores
from unspoof.corpora.ids import match_ids
from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Joined:
    """The scored trials of one partition, in the key's order, and the row of each one's score."""

    trials: Corpus
    rows: NDArray[np.int64]
    partition: str | None
    n_missing: int


def join(
    scores: Scores | SpeakerScores,
    key: Corpus,
    name: str,
    partition: str | None = None,
    allow_missing: bool = False,
) -> Joined:
    """Match against the whole key, and only then keep one partition."""
    rows = _score_rows(scores, key, name)
    partition = partition or scored_partition(scores, key)
    if partition is not None and key[partition] is not key:
        key, rows = key[partition], rows[key.column("partition") == partition]
    missing = key.column("id")[rows < 0].tolist()
    if missing:
        where = f"the partition '{partition}'" if partition else str(key.source)
        message = f"{name} has no score for {len(missing):,} of the {len(key):,} trials of {where}"
        if len(missing) == len(key):
            raise UnspoofError(f"{name} scores no trial of {where}")
        if not allow_missing:
            raise UnspoofError(f"{message} ({examples(missing)}); --allow-missing leaves them out")
        log.warning("%s; they are left out.", message)
    return Joined(key.select(rows >= 0), rows[rows >= 0], partition, len(missing))


def scored_partition(
    scores: Scores | SpeakerScores, key: Corpus, preferred: Sequence[str] = ("eval", "dev")
) -> str | None:
    """The first preferred partition that has scores, else the only one that has, else None."""
    scored = key.partitions
    if len(scored) > 1:
        found = _trial_rows(scores, key)
        scored = key.select(found[found >= 0]).partitions
    only = scored[0] if len(scored) == 1 else None
    partition = next((name for name in preferred if name in scored), only)
    if partition is not None and len(key.partitions) > 1:
        log.info("Using the partition '%s'.", partition)
    return partition


def as_score_list(sources: Any) -> list[Any]:
    """Sets of scores as a list, given one or more. A path or a DataFrame is one."""
    tables = pd.DataFrame | pd.Series | Mapping | Scores | SpeakerScores
    is_one = isinstance(sources, str | os.PathLike | tables)
    if not (listed := [sources] if is_one else list(sources)):
        raise UnspoofError("there are no scores; name a score file")
    return listed


def examples(ids: Sequence[str]) -> str:
    return ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else "")


def _score_rows(scores: Scores | SpeakerScores, key: Corpus, name: str) -> NDArray[np.int64]:
    """For each trial of the key, the position of its score, or -1."""
    if isinstance(scores, Scores) and key.has("asv_label"):
        raise UnspoofError(f"{key.source} lists speaker trials, but {name} names no speakers")
    found = _trial_rows(scores, key)
    for faulty, fault in (
        (found < 0, f"not in {key.source}"),
        (np.bincount(found + 1)[found + 1] > 1, "repeated"),
    ):
        if faulty.any():
            wanted, known = _identities(scores, key)
            ids = [wanted[row] for row in np.flatnonzero(faulty).tolist()]
            hint = f"; its IDs look like {known[0]}" if known and (found < 0).all() else ""
            raise UnspoofError(f"{name}: {len(ids):,} IDs are {fault} ({examples(ids)}){hint}")
    rows = np.full(len(key), -1)
    rows[found] = np.arange(len(found))
    return rows


def _trial_rows(scores: Scores | SpeakerScores, key: Corpus) -> NDArray[np.int64]:
    """For each score, the position of its trial, or -1."""
    if isinstance(scores, Scores):
        found = match_ids(scores.ids, key.ids)
        # A manifest with IDs of its own may have been scored by path.
        by_path = key.has("path") and (found < 0).all() and key.table["path"].is_unique
        return match_ids(scores.ids, key.column("path").tolist()) if by_path else found
    wanted, known = [], []
    for names, column in ((scores.speakers, "speaker"), (scores.ids, "id")):
        codes, distinct = pd.factorize(key.column(column))
        wanted.append(match_ids(names, distinct.tolist()))
        known.append(codes)
    return pd.MultiIndex.from_arrays(known).get_indexer(pd.MultiIndex.from_arrays(wanted))


def _identities(scores: Scores | SpeakerScores, key: Corpus) -> tuple[list[str], list[str]]:
    """What names each score and each trial: its ID, after the claimed speaker if there is one."""
    if isinstance(scores, Scores):
        return scores.ids, key.ids
    return (
        [f"{s} {i}" for s, i in zip(scores.speakers, scores.ids, strict=True)],
        [f"{s} {i}" for s, i in zip(key.column("speaker"), key.ids, strict=True)],
    )
