"""The ground states of a small problem, by trying every state."""

import numpy as np
from jaxtyping import Float, Int8

from hopjax.ising.constraints import Constraints
from hopjax.ising.problems import Ising

MOST_UNITS = 22


def ground_states(
    ising: Ising, constraints: Constraints, count: int
) -> Int8[np.ndarray, "count units"]:
    """So many states of the least energy among those that miss the constraints least. They are
    repeated if there are fewer.

    The energies are one matrix product, between the states of one half and those of the other.
    """
    weights, half = ising.weights.toarray(), len(ising.bias) // 2
    parts = slice(None, half), slice(half, None)
    left, right = (_every_state(len(ising.bias[part])) for part in parts)

    def own_energies(states: np.ndarray, part: slice) -> np.ndarray:
        return -np.vecdot(states @ weights[part, part] / 2 + ising.bias[part], states)

    rows = np.column_stack(
        [-left @ weights[parts], own_energies(left, parts[0]), np.ones(len(left))]
    )
    columns = np.column_stack([right, np.ones(len(right)), own_energies(right, parts[1])])
    energies = (rows @ columns.T).ravel()
    if constraints.matrix.nnz:
        # A penalty large enough to decide would round the energies away.
        given, needed = constraints.sums(left, parts[0]), constraints.sums(right, parts[1])
        needed = constraints.totals.astype(np.int64) - needed
        misses = sum(np.abs(a[:, None] - b).ravel() for a, b in zip(given.T, needed.T, strict=True))
        energies[misses > np.min(misses)] = np.inf
    lowest = np.resize(np.flatnonzero(energies == energies.min())[:count], count)
    return np.hstack([left[lowest // len(right)], right[lowest % len(right)]]).astype(np.int8)


def _every_state(n_units: int) -> Float[np.ndarray, "states units"]:
    return 2.0 * (np.arange(2**n_units)[:, None] >> np.arange(n_units) & 1) - 1
