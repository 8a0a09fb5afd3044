"""Hand-tuned Metropolis and tempering loops, with one thread a core.

Weights and cached fields are int16. The generator is an inlined xorshift, which is asked, like the
exponential, only for a flip that costs energy.
"""

import numba
import numpy as np


@numba.njit(inline="always")
def _uniform(seed: np.uint64) -> tuple[np.uint64, float]:
    seed ^= seed << np.uint64(13)
    seed ^= seed >> np.uint64(7)
    seed ^= seed << np.uint64(17)
    return seed, (seed >> np.uint64(11)) * 2.0**-53


@numba.njit(parallel=True, fastmath=True)
def _run(
    doubled: np.ndarray, states: np.ndarray, fields: np.ndarray, betas: np.ndarray, sweeps: int
) -> np.ndarray:
    n_rungs, n_units = states.shape[1:]
    for ladder in numba.prange(len(states)):
        seed, slots = np.uint64(88172645463325252 + 7919 * ladder), np.arange(n_rungs)
        energies = -(states[ladder] * fields[ladder].astype(np.int64)).sum(1) // 2
        for sweep in range(sweeps):
            for rung, slot in enumerate(slots):
                state, field = states[ladder, slot], fields[ladder, slot]
                for i in range(n_units):
                    cost = 2 * state[i] * field[i]
                    if cost > 0:
                        seed, uniform = _uniform(seed)
                        if uniform >= np.exp(-betas[rung] * cost):
                            continue
                    energies[slot] += cost
                    state[i], row = -state[i], doubled[i]
                    if state[i] > 0:
                        for j in range(n_units):
                            field[j] += row[j]
                    else:
                        for j in range(n_units):
                            field[j] -= row[j]
            for rung in range(sweep % 2, n_rungs - 1, 2):
                here, above = slots[rung], slots[rung + 1]
                gain = (betas[rung] - betas[rung + 1]) * (energies[here] - energies[above])
                seed, uniform = _uniform(seed)
                if uniform < np.exp(gain):
                    slots[rung], slots[rung + 1] = above, here
    return states


def run(weights: np.ndarray, states: np.ndarray, betas: np.ndarray, sweeps: int) -> np.ndarray:
    """States have shape (ladders, temperatures, units). With one temperature it is Metropolis."""
    fields = (states.astype(np.float32) @ weights.astype(np.float32)).astype(np.int16)
    return _run((2 * weights).astype(np.int16), states.astype(np.int8), fields, betas, sweeps)
