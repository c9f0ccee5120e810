"""Gaussian mixtures with diagonal covariances."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Real = NDArray[np.float32]
Double = NDArray[np.float64]

_BLOCK_FRAMES = 384
_VARIANCE_FLOOR = 1e-3
_MIN_COUNT = 1.0
_KMEANS_PASSES = 4


@dataclass(frozen=True, eq=False)
class Gmm:
    """Weights of shape (components,); means and variances of shape (components, dimension).

    Frames are standardised by the mixture's own mean and variance before the float32 products,
    which would otherwise cancel badly in features far from zero.
    """

    weights: Double
    means: Double
    variances: Double

    @classmethod
    def from_kmeans(cls, frames: Real, components: int, rng: np.random.Generator) -> "Gmm":
        """A start for EM, from a few Lloyd passes over a sample of frames."""
        centre, spread = frames.mean(axis=0), np.maximum(frames.std(axis=0), 1e-6)
        points = (frames - centre) / spread
        means = points[rng.choice(len(points), components, replace=len(points) < components)]
        for _ in range(_KMEANS_PASSES):
            halves = np.square(means).sum(axis=1) / 2
            blocks = np.array_split(points, len(points) // _BLOCK_FRAMES + 1)
            nearest = np.concatenate([(block @ means.T - halves).argmax(1) for block in blocks])
            counts = np.bincount(nearest, minlength=components)
            sums = np.stack([np.bincount(nearest, column, components) for column in points.T], 1)
            means[counts > 0] = sums[counts > 0] / counts[counts > 0, None]
        pooled = np.maximum(np.square(points - means[nearest]).mean(axis=0), _VARIANCE_FLOOR)
        return cls(
            (counts + 1) / (counts + 1).sum(),
            np.asarray(means * spread + centre, np.float64),
            np.tile(np.asarray(pooled * spread**2, np.float64), (components, 1)),
        )

    def score_samples(self, frames: Real) -> Double:
        """The log-likelihood of each frame."""
        return np.concatenate([log_sums for _, _, log_sums in self._blocks(frames)])

    def statistics(self, recordings: Iterable[Real]) -> Double:
        """Each component's sums of [1, x, x²] over standardised frames. Shards' statistics add."""
        total = np.zeros((len(self.weights), 1 + 2 * self.means.shape[1]))
        for frames in recordings:
            for densities, expanded, _ in self._blocks(frames):
                total += densities.T @ expanded
        return total

    def baum_welch(self, frames: Real) -> tuple[Real, Real]:
        """Counts, and first-order sums centred and whitened by each component."""
        size = self.means.shape[1]
        sums = sum(densities.T @ rows[:, : 1 + size] for densities, rows, _ in self._blocks(frames))
        counts, firsts = np.hsplit(np.asarray(sums), [1])
        means, gains = self._whitening
        return counts[:, 0].copy(), (firsts - counts * means) * gains

    def updated(self, statistics: Double) -> "Gmm":
        """The M step. A component that got no frames takes half of the heaviest one."""
        counts = np.maximum(statistics[:, 0], 1e-10)
        means, squares = np.hsplit(statistics[:, 1:] / counts[:, None], 2)
        overall_mean, overall_square = np.split(statistics[:, 1:].sum(axis=0) / counts.sum(), 2)
        floor = _VARIANCE_FLOOR * np.maximum(overall_square - overall_mean**2, 1e-3)
        variances = np.maximum(squares - means**2, floor)
        for empty in np.flatnonzero(counts < min(_MIN_COUNT, counts.max())):
            heaviest = counts.argmax()
            nudge = 0.2 * np.sqrt(variances[heaviest])
            counts[empty] = counts[heaviest] = counts[heaviest] / 2
            variances[empty] = variances[heaviest]
            means[empty], means[heaviest] = means[heaviest] + nudge, means[heaviest] - nudge
        centre, gain = self._standardisation
        return Gmm(counts / counts.sum(), means / gain + centre, variances / gain / gain)

    def _blocks(self, frames: Real) -> Iterator[tuple[Real, Real, Double]]:
        """Densities D and rows R, with D'R the statistics, and log-likelihoods; reuses buffers."""
        from unspoof.models.kernels import expand, exponentiate

        if frames.shape[1] != self.means.shape[1]:
            raise ValueError(f"expected {self.means.shape[1]} dimensions, not {frames.shape[1]}")
        frames = np.ascontiguousarray(frames, np.float32)
        projection = self._projection
        rows = -(-len(frames) // -(-len(frames) // _BLOCK_FRAMES))
        buffers = [np.empty((rows, width), np.float32) for width in projection.shape]
        for start in range(0, len(frames), rows):
            block = frames[start : start + rows]
            expanded, densities = (buffer[: len(block)] for buffer in buffers)
            log_sums = np.empty(len(block))
            expand(block, *self._standardisation, expanded)
            exponentiate(np.matmul(expanded, projection, out=densities), expanded, log_sums)
            yield densities, expanded, log_sums

    @cached_property
    def _standardisation(self) -> tuple[Real, Real]:
        centre = self.weights @ self.means
        variance = self.weights @ (self.variances + (self.means - centre) ** 2)
        return centre.astype(np.float32), (variance**-0.5).astype(np.float32)

    @cached_property
    def _whitening(self) -> tuple[Real, Real]:
        centre, gain = self._standardisation
        gains = self.variances**-0.5 / gain
        return ((self.means - centre) * gain).astype(np.float32), gains.astype(np.float32)

    @cached_property
    def _projection(self) -> Real:
        """Maps [1, x, x²] to each component's weighted log density, in base 2."""
        centre, gain = self._standardisation
        means, precisions = (self.means - centre) * gain, 1 / (self.variances * gain * gain)
        log_norms = (np.log(2 * np.pi * self.variances) + means**2 * precisions).sum(axis=1)
        rows = [np.log(self.weights) - log_norms / 2, (means * precisions).T, -precisions.T / 2]
        return np.ascontiguousarray(np.vstack(rows) / np.log(2), np.float32)
