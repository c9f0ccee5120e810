"""The speaker scores that a login must pass, for any chosen rate of false accepts."""

import math
from dataclasses import dataclass

import numpy as np

from unspoof.errors import UnspoofError
from unspoof.estimators.calibration import Fusion
from unspoof.estimators.projections import Double
from unspoof.screening.thresholds import tolerance_limit

RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1)
# Of the false accepts, the share that a first attempt may use. The rest is kept for a second.
_FIRST_SHARE = 0.75


@dataclass(frozen=True)
class OperatingPoints:
    """By rate: what a first attempt must pass, and what the mean of it and a second must."""

    rates: list[float]
    first: list[float]
    second: list[float]

    @classmethod
    def fit(cls, pairs: Double, fusion: Fusion) -> "OperatingPoints":
        """From raw scores, in rows of two attempts by one impostor."""
        # Past the trials, scores are taken to be normal, which clipped ones are not.
        pairs = fusion.linear(pairs[..., None])
        first = _falling([-tolerance_limit(-pairs[:, 0], _FIRST_SHARE * rate) for rate in RATES])
        second = [
            -tolerance_limit(
                -pairs[pairs[:, 0] <= threshold].mean(axis=1), (1 - _FIRST_SHARE) * rate
            )
            for rate, threshold in zip(RATES, first, strict=True)
        ]
        # Past the trials that guess runs high. Few pairs pass on average whose first attempt fails.
        second = np.minimum(_falling(second), first).tolist()
        return cls(list(RATES), *(fusion.soft_clip(each).tolist() for each in (first, second)))

    def at(self, rate: float, attempt: int = 1) -> float:
        if not 0 < rate <= RATES[-1]:
            raise UnspoofError(f"false accepts must be above 0 and at most {RATES[-1]}, not {rate}")
        thresholds = self.first if attempt == 1 else self.second
        beyond = math.log(max(self.rates[0] / rate, 1))
        return float(np.interp(math.log(rate), np.log(self.rates), thresholds)) + beyond


def _falling(thresholds: list[float]) -> list[float]:
    """A stricter rate never has a lower threshold, and no voice passes on negative evidence."""
    return np.maximum.accumulate(np.maximum(thresholds[::-1], 0))[::-1].tolist()
