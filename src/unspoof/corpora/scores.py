"""Scores by trial ID. Higher means bona fide."""

import csv
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from unspoof.files import PathLike, atomic_path
from unspoof.text import inert


@dataclass(frozen=True, eq=False)
class Scores:
    """A value for each ID. `failures` holds the message for each ID that got none."""

    ids: list[str]
    values: NDArray[np.float64]
    failures: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)


def write_scores(scores: Scores, path: PathLike) -> None:
    """Write ASVspoof 5's layout: tab-separated `filename` and `cm-score`, with a header."""
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(["filename", "cm-score"])
        writer.writerows(zip(map(inert, scores.ids), scores.values.tolist(), strict=True))
