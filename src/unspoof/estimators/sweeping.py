"""Gaussian posteriors in lanes, by Goodnight's sweep. LAPACK is slow on matrices this small."""

from unspoof.native.compiled import kernel
from unspoof.native.lanes import LANES, Rows, load, real_rows, store

# So many pivots' updates are held back, and then applied in one pass over the matrix.
_DELAYED = 8


@kernel
def posterior_moments(packed: Rows, vectors: Rows) -> None:
    """In each column, turn a packed triangle A and a vector b into E[ww'] and E[w].

    These are of the Gaussian with precision P = I + A and mean P⁻¹ b. Columns come in sixteens.
    """
    rank, groups = len(vectors), vectors.shape[1] // LANES
    # b stands as a last column, which sweeping turns into the mean, as it turns P into -P⁻¹.
    work, panel = real_rows(_at(rank, rank, rank) + 1), real_rows((rank + 1) * _DELAYED)
    work[-1] = 0
    for group in range(groups):
        for i in range(rank):
            source, target = _at(i, 0, rank - 1), _at(i, 0, rank)
            for j in range(i, rank):
                store(work, target + j, load(packed, (source + j) * groups + group) + (i == j) * 1)
            store(work, target + rank, load(vectors, i * groups + group))
        for first in range(0, rank, _DELAYED):
            _sweep(work, panel, first, rank)
        for i in range(rank):
            store(panel, i, load(work, _at(i, rank, rank)))
        for i in range(rank):
            target, source, mean = _at(i, 0, rank - 1), _at(i, 0, rank), load(panel, i)
            for j in range(i, rank):
                moment = mean * load(panel, j) - load(work, source + j)
                store(packed, (target + j) * groups + group, moment)
            store(vectors, i * groups + group, mean)


@kernel
def _at(row: int, column: int, last: int) -> int:
    """A place in an upper triangle that is packed by rows, and whose last column is `last`."""
    return row * (2 * last + 1 - row) // 2 + column


@kernel
def _sweep(work: Rows, panel: Rows, first: int, rank: int) -> None:
    """The next pivots. Each subtracts c c'/d, where c is its column, with -1 in place of d."""
    scales, weights = real_rows(_DELAYED), real_rows(2 * _DELAYED)
    panel[:], scales[:] = 0, 0
    zero = load(scales, 0)
    for step in range(min(_DELAYED, rank - first)):
        pivot = first + step
        for t in range(step):
            store(weights, t, load(panel, pivot * _DELAYED + t) * load(scales, t))
        for i in range(rank + 1):
            place = _at(min(i, pivot), max(i, pivot), rank)
            value = load(work, place)
            for t in range(step):
                value -= load(weights, t) * load(panel, i * _DELAYED + t)
            store(panel, i * _DELAYED + step, value)
            store(work, place, zero)
        store(scales, step, 1 / load(panel, pivot * _DELAYED + step))
        for t in range(step + 1):
            store(panel, pivot * _DELAYED + t, zero - (t == step) * 1)
    # Two rows at a time, which halves the reading of the panel.
    for i in range(0, rank, 2):
        upper, lower = _at(i, 0, rank), _at(i + 1, 0, rank)
        corner = load(work, upper + i)
        for t in range(_DELAYED):
            store(weights, t, load(panel, i * _DELAYED + t) * load(scales, t))
            store(weights, _DELAYED + t, load(panel, (i + 1) * _DELAYED + t) * load(scales, t))
            corner -= load(weights, t) * load(panel, i * _DELAYED + t)
        store(work, upper + i, corner)
        for j in range(i + 1, rank + 1):
            a, b = load(work, upper + j), load(work, lower + j)
            for t in range(_DELAYED):
                column = load(panel, j * _DELAYED + t)
                a, b = a - load(weights, t) * column, b - load(weights, _DELAYED + t) * column
            store(work, upper + j, a)
            store(work, lower + j, b)
