"""The speaker scores that a login must pass, for any chosen rate of false accepts."""

import math
from dataclasses import dataclass

import numpy as np

from unspoof.errors import UnspoofError
from unspoof.estimators.calibration import Fusion
from unspoof.estimators.projections import Double
from unspoof.screening.verdicts import low_bound

RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.02, 0.05, 0.1)
# Of the false accepts, the share that a first attempt may use. The rest is kept for a second.
_FIRST_SHARE = 0.75


@dataclass(frozen=True)
class Lines:
    """By rate: what a first attempt must pass, and what the mean of it and a second must."""

    rates: list[float]
    first: list[float]
    second: list[float]

    @classmethod
    def fit(cls, pairs: Double, fusion: Fusion) -> "Lines":
        """From raw scores, in rows of two attempts by one impostor."""
        # Lines beyond the trials are found as if scores were normal, which bent ones are not.
        pairs = fusion.linear(pairs[..., None])
        first = _falling([-low_bound(-pairs[:, 0], _FIRST_SHARE * rate) for rate in RATES])
        second = [
            -low_bound(-pairs[pairs[:, 0] <= line].mean(axis=1), (1 - _FIRST_SHARE) * rate)
            for rate, line in zip(RATES, first, strict=True)
        ]
        # Past the trials that guess runs high. Few pairs pass on average whose first attempt fails.
        second = np.minimum(_falling(second), first).tolist()
        return cls(list(RATES), *(fusion.bend(each).tolist() for each in (first, second)))

    @classmethod
    def through(cls, upper: float, impostors: float) -> "Lines":
        """From one known point. Each unit of a likelihood ratio leaves e times fewer impostors."""
        rates = sorted({*RATES, impostors})
        first = [upper + math.log(max(impostors / rate, 1)) for rate in rates]
        return cls(rates, first, [line - math.log(1 - _FIRST_SHARE) for line in first])

    def at(self, rate: float, attempt: int = 1) -> float:
        if not 0 < rate <= RATES[-1]:
            raise UnspoofError(f"false accepts must be above 0 and at most {RATES[-1]}, not {rate}")
        lines = self.first if attempt == 1 else self.second
        beyond = math.log(max(self.rates[0] / rate, 1))
        return float(np.interp(math.log(rate), np.log(self.rates), lines)) + beyond


def _falling(lines: list[float]) -> list[float]:
    """A stricter rate never has a lower line, and no voice passes on evidence against it."""
    return np.maximum.accumulate(np.maximum(lines[::-1], 0))[::-1].tolist()
