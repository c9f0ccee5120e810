"""The countermeasure's part in a login, less the offset of the speaker and the channel."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspoof.screening.deciding import Decision, out_of_range
from unspoof.screening.explaining import reason_in_words
from unspoof.screening.model import Model
from unspoof.screening.operating_point import thresholds_for
from unspoof.screening.pooling import joint_score, pool
from unspoof.screening.scoring import RawScores
from unspoof.screening.thresholds import DEFAULT_RATE, ErrorRates

# The share of an enrolment's offset that is taken out, and the seconds that earn half of it.
_OFFSET_SHARE, _HALF_SECONDS = 0.7, 2.0
# A low enrolment may be a spoof itself, so it earns no more than this.
_MOST_CREDIT = 1.0
# Above this, a high enrolment turned users away and stopped no more spoofs.
_MOST_DEBIT = 0.5
_SAME_BAND = 1.3


@dataclass(frozen=True)
class Liveness:
    """A score, its enrolment's `offset`, and the `threshold` that their difference must pass.

    `obstacle` says why no score could pass, if none could.
    """

    score: float
    offset: float
    threshold: float
    obstacle: str | None


def why_spoof(decision: Decision) -> str | None:
    if decision.verdict == "spoof":
        return "the speech is judged a spoof, replayed or synthetic"
    # A live intruder's speech must not dilute a few played seconds of the speaker's.
    suspects = (stretch for stretch in decision.timeline if stretch.suspect)
    return next((f"the speech at {s.start:.1f}-{s.end:.1f} s is suspect" for s in suspects), None)


def baseline(model: Model, enrolment: Sequence[RawScores]) -> dict[str, Any]:
    """How far each detector's scores of this live speech lie from those of others like it."""
    seconds = [raw.speech_seconds for raw in enrolment]
    pooled = [pool(model.detectors, raw) for raw in enrolment]
    trust = _OFFSET_SHARE * sum(seconds) / (sum(seconds) + _HALF_SECONDS)
    offsets = {}
    for name, detector in model.detectors.items():
        if len(live := detector.held_out.bonafide):
            own = [each[name] for each in pooled]
            gaps = [each.overall - np.median(live.like(each.conditions).scores) for each in own]
            offset = trust * np.average(gaps, weights=seconds)
            offsets[name] = float(np.clip(offset, -_MOST_CREDIT, _MOST_DEBIT))
    bandwidth = float(np.median([raw.typical_conditions().bandwidth for raw in enrolment]))
    return {"model": model.identity, "bandwidth": bandwidth, "offsets": offsets}


def liveness(
    model: Model, raw: RawScores, enrolled: dict[str, Any], misses: Mapping[str, float]
) -> Liveness:
    """`enrolled` is a `baseline`, good for its own model and band. `misses` are by threat."""
    offsets: dict[str, float] = {}
    if enrolled.get("model") == model.identity:
        narrower, wider = sorted([enrolled["bandwidth"], raw.typical_conditions().bandwidth])
        offsets = enrolled["offsets"] if wider <= _SAME_BAND * narrower else {}
    scores, adapted, margins, obstacles = [], [], [], []
    for name, pooled in pool(model.detectors, raw).items():
        detector, conditions = model.detectors[name], pooled.conditions
        known = misses[name] if len(detector.held_out.spoof) else DEFAULT_RATE
        rates = ErrorRates(misses=known)
        upper = thresholds_for(detector, model.bandwidth, conditions, rates).upper
        scores.append(pooled.score)
        adapted.append(pooled.score - offsets.get(name, 0))
        margins.append(adapted[-1] - upper - math.log(max(known / misses[name], 1)))
        if reason := out_of_range(model, detector, conditions):
            obstacles.append(reason_in_words(model, reason, conditions.bandwidth))
    score, own = (float(joint_score(np.array(each))) for each in (scores, adapted))
    return Liveness(score, score - own, own - min(margins), next(iter(obstacles), None))
