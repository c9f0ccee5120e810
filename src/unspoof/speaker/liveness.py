"""The countermeasure's part in a login, less the offset of the speaker and the channel."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unspoof.screening.bounds import bounds_for
from unspoof.screening.evidence import Evidence
from unspoof.screening.model import Model
from unspoof.screening.verdicts import WRONG_SHARE, Policy
from unspoof.screening.weighing import Detector, against_any

# The share of an enrolment's offset that is taken out, and the seconds that earn half of it.
_OFFSET_SHARE, _HALF_SECONDS = 0.7, 2.0
# A low enrolment may be a spoof itself, so it earns no more than this.
_MOST_CREDIT = 1.0
# Above this, a high enrolment turned users away and stopped no more spoofs.
_MOST_DEBIT = 0.5
_SAME_BAND = 1.3


@dataclass(frozen=True)
class Liveness:
    """A score, its enrolment's `offset`, and the `line` that their difference must pass.

    `obstacle` says why no score could pass, if none could.
    """

    score: float
    offset: float
    line: float
    obstacle: str | None


def baseline(model: Model, enrolment: Sequence[Evidence]) -> dict[str, Any]:
    """How far each detector's scores of this live speech lie from those of others like it."""
    seconds = [evidence.speech_seconds for evidence in enrolment]
    weights = [model.weigh(evidence) for evidence in enrolment]
    trust = _OFFSET_SHARE * sum(seconds) / (sum(seconds) + _HALF_SECONDS)
    offsets = {}
    for name, detector in model.detectors.items():
        if detector.record and len(detector.record.live):
            live, own = detector.record.live, [each[name] for each in weights]
            gaps = [w.overall - np.median(live.like(w.conditions, False).scores) for w in own]
            offset = trust * np.average(gaps, weights=seconds)
            offsets[name] = float(np.clip(offset, -_MOST_CREDIT, _MOST_DEBIT))
    bandwidth = float(np.median([evidence.conditions().bandwidth for evidence in enrolment]))
    return {"model": model.identity, "bandwidth": bandwidth, "offsets": offsets}


def liveness(
    model: Model, evidence: Evidence, enrolled: dict[str, Any], misses: Mapping[str, float]
) -> Liveness:
    """`enrolled` is a `baseline`, good for its own model and band. `misses` are by threat."""
    offsets: dict[str, float] = {}
    if enrolled.get("model") == model.identity:
        narrower, wider = sorted([enrolled["bandwidth"], evidence.conditions().bandwidth])
        offsets = enrolled["offsets"] if wider <= _SAME_BAND * narrower else {}
    ratios, adapted, margins, obstacles = [], [], [], []
    for name, weight in model.weigh(evidence).items():
        detector = model.detectors[name]
        known = misses[name] if _knows_attacks(detector) else WRONG_SHARE
        bounds = bounds_for(model, detector, weight.conditions, Policy(misses=known))
        ratios.append(weight.ratio)
        adapted.append(weight.ratio - offsets.get(name, 0))
        margins.append(adapted[-1] - bounds.upper - math.log(max(known / misses[name], 1)))
        obstacles.append(bounds.obstacle)
    score, own = (float(against_any(np.array(each))) for each in (ratios, adapted))
    return Liveness(score, score - own, own - min(margins), next(filter(None, obstacles), None))


def _knows_attacks(detector: Detector) -> bool:
    return bool(detector.record and len(detector.record.fake))
