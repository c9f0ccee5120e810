"""Logistic regression from systems' scores to one log-likelihood ratio."""

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unspoof.errors import UnspoofError

log = logging.getLogger(__name__)

Vector = NDArray[np.float64]

_RIDGE = 1e-6
# On standardised scores. Above zero, so that a useless system still ranks trials its own way.
_MIN_WEIGHT = 1e-3
# The pull towards equal weights, in trials. Trials that every system gets right cannot rank them.
_EQUALITY = 0.03


@dataclass(frozen=True)
class Fusion:
    """`scores @ weights + bias`, softly clipped beyond ±`limit`, never to pass `limit` + 1.

    n trials cannot show odds much beyond n to 1. Clipping keeps the order of scores. Where it was
    fitted by conditions, each degradation damps the scores by `damping`, and adds its `shifts`.
    """

    weights: tuple[float, ...]
    bias: float
    limit: float
    damping: tuple[float, ...] = ()
    shifts: tuple[float, ...] = ()

    @classmethod
    def read(cls, stored: dict[str, Any]) -> "Fusion":
        values: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**values)

    @property
    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value != ()}

    def __call__(self, scores: ArrayLike) -> Vector:
        return self.soft_clip(self.linear(scores))

    def linear(self, scores: ArrayLike, degradations: Vector | None = None) -> Vector:
        fused = np.asarray(scores, np.float64) @ np.array(self.weights)
        if not self.damping or degradations is None:
            return fused + self.bias
        return fused * np.exp(-degradations @ self.damping) + degradations @ self.shifts + self.bias

    def soft_clip(self, linear: ArrayLike) -> Vector:
        values = np.asarray(linear, np.float64)
        excess = np.maximum(np.abs(values) - self.limit, 0)
        return np.clip(values, -self.limit, self.limit) + np.sign(values) * excess / (1 + excess)

    def unclip(self, ratios: Vector) -> Vector:
        excess = np.clip(np.abs(ratios) - self.limit, 0, 1 - 1e-9)
        return np.clip(ratios, -self.limit, self.limit) + np.sign(ratios) * excess / (1 - excess)

    def rescaled(self, slope: float, offset: float) -> "Fusion":
        weights, shifts = (tuple(slope * v for v in part) for part in (self.weights, self.shifts))
        return replace(self, weights=weights, shifts=shifts, bias=slope * self.bias + offset)


def cross_entropy(llrs: Vector, is_bonafide: NDArray[np.bool_]) -> tuple[float, Vector]:
    """The cost of these ratios at equal priors, and its gradient.

    Targets are Platt's, (n + 1) / (n + 2) rather than 1, so separated classes get a finite slope.
    """
    class_size = np.where(is_bonafide, is_bonafide.sum(), (~is_bonafide).sum())
    targets = np.where(is_bonafide, class_size + 1, 1) / (class_size + 2)
    softplus = np.logaddexp(0, llrs)
    cost = ((softplus - targets * llrs) / (2 * class_size)).sum()
    return float(cost), (np.exp(llrs - softplus) - targets) / (2 * class_size)


def evidence_limit(is_bonafide: NDArray[np.bool_]) -> float:
    """The largest log-likelihood ratio that these trials can bear out."""
    fewest = min(is_bonafide.sum(), (~is_bonafide).sum())
    if fewest == 0:
        raise UnspoofError("calibration needs both bona fide and spoof trials")
    return float(np.log(fewest + 1))


def fit_fusion(scores: ArrayLike, is_bonafide: NDArray[np.bool_]) -> Fusion:
    """Fit on scores of shape (trials, systems); with one system, this is calibration.

    Weights stay positive: higher means bona fide, and no fit may silently turn that round.
    """
    from scipy.optimize import minimize

    limit = evidence_limit(is_bonafide)
    values = np.asarray(scores, np.float64).reshape(len(is_bonafide), -1)
    if not np.isfinite(values).all():
        raise UnspoofError("cannot calibrate scores that are NaN or infinite")
    centre, spread = values.mean(axis=0), values.std(axis=0)
    spread[spread == 0] = 1
    standard = (values - centre) / spread
    pull = _EQUALITY / min(is_bonafide.sum(), (~is_bonafide).sum())

    def objective(parameters: Vector) -> tuple[float, Vector]:
        weights, bias = parameters[:-1], parameters[-1]
        cost, slope = cross_entropy(standard @ weights + bias, is_bonafide)
        restraint = _RIDGE * weights + pull * (weights - weights.mean())
        gradient = np.append(slope @ standard + 2 * restraint, slope.sum())
        return cost + float(restraint @ weights), gradient

    systems = values.shape[1]
    bounds = [(_MIN_WEIGHT, None)] * systems + [(None, None)]
    start = np.append(np.ones(systems), 0)
    fit = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-12).x
    if (fit[:-1] <= _MIN_WEIGHT).all():
        log.warning("These scores do not rise for bona fide trials, so they carry no evidence.")
    weights = fit[:-1] / spread
    return Fusion(tuple(weights.tolist()), float(fit[-1] - weights @ centre), limit)


def fit_conditions(
    fusion: Fusion,
    scores: Vector,
    degradations: Vector,
    is_bonafide: NDArray[np.bool_],
    shares: Vector,
) -> Fusion:
    """Refit with the trials weighted by `shares`, so that a degradation may weaken the evidence.

    None may strengthen it. If the shares balance the classes in every condition, a condition is
    no evidence itself.
    """
    from scipy.optimize import minimize

    def fitted(parameters: Vector) -> Fusion:
        damping, shifts = (tuple(part.tolist()) for part in np.split(parameters[2:], 2))
        rescaled = fusion.rescaled(float(np.exp(parameters[0])), float(parameters[1]))
        return replace(rescaled, damping=damping, shifts=shifts)

    def cost(parameters: Vector) -> float:
        ratios = fitted(parameters).linear(scores, degradations)
        loss = shares @ np.logaddexp(0, np.where(is_bonafide, -ratios, ratios))
        return float(loss + parameters @ parameters / len(shares))

    count = degradations.shape[1]
    bounds = [(None, None)] * 2 + [(0, None)] * count + [(None, None)] * count
    return fitted(minimize(cost, np.zeros(len(bounds)), method="L-BFGS-B", bounds=bounds).x)
