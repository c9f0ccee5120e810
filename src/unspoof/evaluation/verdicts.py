"""Count the verdicts in a table from `check`, by class."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from unspoof.corpora import BONAFIDE, SPOOF, Corpus, Scores
from unspoof.evaluation.joining import Joined, join

OUTCOMES = (BONAFIDE, "inconclusive", SPOOF, "error")


@dataclass(frozen=True)
class Verdicts:
    """The outcome of each trial, those that could not be read included."""

    trials: Corpus
    outcomes: NDArray[np.str_]

    def counts(self, classes: list[NDArray[np.int64]]) -> dict[str, dict[str, int]]:
        """Of these rows of bona fide trials and of spoofs."""
        return {
            label: {outcome: int((self.outcomes[rows] == outcome).sum()) for outcome in OUTCOMES}
            for label, rows in zip((BONAFIDE, SPOOF), classes, strict=True)
        }


def join_verdicts(
    scores: Scores, key: Corpus, name: str, partition: str | None, allow_missing: bool
) -> tuple[Joined, Verdicts]:
    """As `join`, for a table in which a row with an error is counted but has no score."""
    ids = [*scores.ids, *scores.failures]
    listed = join(Scores(ids, np.zeros(len(ids))), key, name, partition, allow_missing)
    has_score = listed.rows < len(scores)
    scored = replace(
        listed,
        trials=listed.trials.select(has_score),
        rows=listed.rows[has_score],
        n_missing=listed.n_missing + int((~has_score).sum()),
    )
    outcomes = np.array([scores.verdicts[trial] for trial in ids])
    return scored, Verdicts(listed.trials, outcomes[listed.rows])
