"""Scoring the recordings that a user gives to `calibrate`, and refusing those that would harm."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

from unspoof.audio import read_audio
from unspoof.compute import Workers, split_failures
from unspoof.corpora import Corpus
from unspoof.dataset.origins import Origin, origins
from unspoof.dataset.recordings import fingerprint, opening
from unspoof.errors import AudioError, UnspoofError
from unspoof.screening.deciding import decide
from unspoof.screening.detector import members_of
from unspoof.screening.model import Model
from unspoof.screening.pipeline import score_file
from unspoof.screening.scoring import Members, RawScores
from unspoof.screening.thresholds import DEFAULT_RATE
from unspoof.training.calibration import LOW_PASSED_SECONDS, CalibrationSet, score_low_passed
from unspoof.training.parts import require_both_classes

_LEAST_TRIALS = 5
# The worst channel measured, a noise suppressor, makes 60% of live speech a spoof.
_MOST_BY_CHANNEL = 2 / 3
_SIGNIFICANCE = 0.01
_NAMED = 10


@dataclass(frozen=True)
class OwnRecordings:
    """`corpus` holds the trials that were scored, and `failures` says why the others were not."""

    corpus: Corpus
    trials: CalibrationSet
    fingerprints: list[int]
    failures: dict[str, str]


class _Scored(NamedTuple):
    origin: Origin
    channel: int
    raw: RawScores
    fingerprint: int

    def first_seconds(self) -> np.ndarray:
        first, last = self.origin.start + self.raw.spans[[0, -1], [0, 1]]
        part = replace(self.origin, start=first, end=min(first + LOW_PASSED_SECONDS, last))
        return read_audio(part.open(), self.channel)


def score_own_recordings(
    model: Model, corpus: Corpus, channel: int | None, workers: Workers
) -> OwnRecordings:
    """As `check` scores them."""
    _require_enough(corpus, {})
    members = members_of(model.detectors)
    score = partial(_score, members, model.whole_seconds, channel)
    outcomes = workers.each(score, origins(corpus), "Scoring")
    scored, failures = split_failures(range(len(corpus)), outcomes)
    readable, found = corpus.select(list(scored)), list(scored.values())
    _require_enough(readable, failures)
    live = [found[row].first_seconds for row in np.flatnonzero(readable.is_bonafide)]
    low_passed = score_low_passed(members, model.whole_seconds, live, workers)
    return OwnRecordings(
        readable,
        CalibrationSet.of(readable, [each.raw for each in found], low_passed),
        [each.fingerprint for each in found],
        {corpus.ids[row]: message for row, message in failures.items()},
    )


def refuse_fakes(model: Model, own: OwnRecordings) -> None:
    """Fakes among the live recordings would teach the model to pass such fakes.

    A channel lowers all its recordings alike. So it explains a common shift, which shows in the
    best of them, and it does not explain recordings that are still spoofs without that shift.
    """
    rows = np.flatnonzero(own.corpus.is_bonafide)
    decisions = [decide(model, own.trials.scores[row]) for row in rows]
    is_spoof, is_unexplained = np.zeros((2, len(rows)), bool)
    for name, detector in model.detectors.items():
        threats = [decision.threats[name] for decision in decisions]
        scores, lowers = np.array([(each.score, each.thresholds.lower) for each in threats]).T
        known = detector.held_out.bonafide.scores
        usual = np.quantile(known, 0.75) if len(known) else detector.held_out.margins.upper
        is_spoof |= scores < lowers
        is_unexplained |= scores + max(usual - np.quantile(scores, 0.75), 0) < lowers
    if _exceeds(is_spoof, _MOST_BY_CHANNEL, 0.5) or (
        _exceeds(is_unexplained, DEFAULT_RATE, _SIGNIFICANCE)
        and is_unexplained.mean() > 2 * DEFAULT_RATE
    ):
        worst_first = sorted(
            np.flatnonzero(is_spoof), key=lambda index: decisions[index].score or 0
        )
        sources = origins(own.corpus)
        names = ", ".join(str(sources[rows[index]]) for index in worst_first[:_NAMED])
        more = f", and {len(worst_first) - _NAMED} more" if len(worst_first) > _NAMED else ""
        raise UnspoofError(
            f"{len(worst_first)} of the {len(rows)} live recordings score as spoofs, which is more "
            f"than a channel would explain: {names}{more}. `check --csv` lists them all. Remove "
            "the fakes, or give --trust-labels if you know that every recording is live"
        )


def _exceeds(is_counted: np.ndarray, rate: float, significance: float) -> bool:
    """Whether so many would seldom come about at this rate."""
    return bool(special.bdtrc(is_counted.sum() - 1, len(is_counted), rate) < significance)


def _score(members: Members, whole_seconds: float, channel: int | None, origin: Origin) -> _Scored:
    audio = origin.open()
    channels = score_file(members, whole_seconds, audio, channel)[0]
    if len(channels) > 1:
        numbers = " and ".join(map(str, sorted(channels)))
        raise UnspoofError(
            f"{origin} has different speech in channels {numbers}, "
            "and one may be a recorded or synthetic voice; choose the party with --channel"
        )
    [(channel, raw)] = channels.items()
    if not raw.has_score:
        raise AudioError(str(origin), "holds too little speech")
    return _Scored(origin, channel, raw, fingerprint(opening(audio)))


def _require_enough(corpus: Corpus, failures: dict[int, str]) -> None:
    if not corpus.is_bonafide.all():
        require_both_classes(corpus, _LEAST_TRIALS, "calibration with spoofs", failures)
    elif len(corpus) < _LEAST_TRIALS:
        unread = (
            f"; {len(failures)} cannot be read, as {min(failures.values())}" if failures else ""
        )
        raise UnspoofError(
            f"calibration needs {_LEAST_TRIALS} or more live recordings, "
            f"and {corpus.source} gives {len(corpus)}{unread}"
        )
