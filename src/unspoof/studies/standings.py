"""The tables of a comparison: systems over seeds, beside published figures and claims."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unspoof import metrics
from unspoof.corpora import Corpus
from unspoof.evaluation.countermeasure import speakers_by_class
from unspoof.evaluation.results import Evaluation
from unspoof.reports.tables import Table, interval, percent
from unspoof.studies.papers import Entry, Study

_MIN_SPREAD = 0.01  # Of log likelihood ratios.


def is_degenerate(run: Evaluation) -> bool:
    """Whether its calibrated scores are nearly constant, or mostly two values."""
    scores = np.concatenate(run.scores)
    commonest = np.sort(np.unique(scores.round(6), return_counts=True)[1])[-2:]
    return bool(scores.std() < _MIN_SPREAD or commonest.sum() > max(len(scores) / 2, 2))


@dataclass(frozen=True)
class Standings:
    """One set of trials, and for each entry's name its evaluation under each seed."""

    name: str
    entries: Sequence[Entry]
    runs: dict[str, list[Evaluation]]

    @classmethod
    def empty(cls, name: str, entries: Sequence[Entry]) -> "Standings":
        return cls(name, entries, {entry.name: [] for entry in entries})

    @property
    def trials(self) -> Corpus:
        trials = self.runs[self.entries[0].name][0].trials
        assert trials is not None
        return trials

    def eer(self, name: str) -> float:
        """The mean over seeds."""
        return float(np.mean([run.eer for run in self.runs[name]]))

    def tables(self, study: Study | None = None) -> list[Table]:
        """With a study, its claims are tested; without, each system against the best."""
        best = min(self.runs, key=self.eer)
        if study is not None:
            pairs, title = study.claims, "The paper's claims"
        else:
            pairs = [(best, name) for name in self.runs if name != best]
            title = f"Paired tests on {self.name}"
        return [self._figures(study), *([self._paired_tests(title, pairs)] if pairs else [])]

    def _figures(self, study: Study | None) -> Table:
        runs, speakers = self.runs.values(), speakers_by_class(self.trials)
        first, *further = next(iter(runs))
        intervals = (metrics.eer_interval(*self._scores(name), speakers) for name in self.runs)
        columns = {
            "System": list(self.runs),
            "EER %": [percent(self.eer(name), 1) for name in self.runs],
            "95% interval": [interval(*ends, 1) for ends in intervals],
        }
        if further:
            columns["By seed"] = [" / ".join(percent(r.eer, 1) for r in seeds) for seeds in runs]
        accuracies = (np.mean([run.accuracy for run in seeds]) for seeds in runs)
        columns["Accuracy %"] = [percent(float(accuracy), 1) for accuracy in accuracies]
        notes = [
            f"{first.n_bonafide:,} bona fide and {first.n_spoof:,} spoof trials, resampled by "
            f"{first.resampled_by}" + (f"; means of {len(further) + 1} seeds." if further else ".")
        ]
        if any(degenerate := [any(map(is_degenerate, seeds)) for seeds in runs]):
            columns["Scores"] = ["degenerate" if is_so else "" for is_so in degenerate]
            notes.append(
                "Degenerate scores are nearly constant, or mostly two values. They do not rank "
                "the trials, so their EER is not comparable with the others."
            )
        if study is not None:
            notes.append(study.provenance)
            for title, published in (
                ("Published EER", [entry.published_eer for entry in self.entries]),
                ("Published accuracy", [entry.published_accuracy for entry in self.entries]),
            ):
                if any(published):
                    columns[title] = ["-" if p is None else f"{p:.2f}" for p in published]
        title = f"{study.title if study else 'Systems'}, on {self.name}"
        return Table(title, list(columns), list(zip(*columns.values(), strict=True)), notes)

    def _paired_tests(self, title: str, pairs: Sequence[tuple[str, str]]) -> Table:
        rows, speakers = [], speakers_by_class(self.trials)
        for better, worse in pairs:
            gap = metrics.eer_difference(self._scores(worse), self._scores(better), speakers)
            finding = (
                "holds" if gap.low > 0 else "reversed" if gap.high < 0 else "no clear difference"
            )
            gain = [f"{100 * gap.estimate:+.1f}", interval(gap.low, gap.high, 1)]
            rows.append([f"{better} beats {worse}", *gain, f"{gap.p_value:.3f}", finding])
        notes = []
        if len(self.runs[pairs[0][0]]) == 1:
            notes.append("These compare single runs; --seeds 5 shows whether other seeds agree.")
        header = ["Claim", "EER gain, points", "95% interval", "p", "Finding"]
        return Table(title, header, rows, notes)

    def _scores(self, name: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        bonafide, spoof = zip(*(run.scores for run in self.runs[name]), strict=True)
        return np.array(bonafide), np.array(spoof)
