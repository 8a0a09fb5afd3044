"""Sherrington–Kirkpatrick glasses, against simulated-bifurcation's defaults at equal time."""

from functools import partial

import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, timed

INSTANCES = 2


def with_bifurcation(weights: np.ndarray, seed: int) -> np.ndarray:
    """The best state of its 128 agents."""
    import simulated_bifurcation
    import torch

    torch.manual_seed(seed)
    matrix = torch.tensor(weights, dtype=torch.float32)
    return simulated_bifurcation.maximize(matrix, domain="spin", verbose=False)[0].numpy()


def measure(n_spins: int, seed: int, peers: bool) -> Row:
    """Means over the instances. hopjax gets the rival's time, and then a tenth of it."""
    random, key, rows = np.random.default_rng(seed), jax.random.key(seed), []
    for _ in range(INSTANCES):
        upper = np.triu(random.normal(0, n_spins**-0.5, (n_spins, n_spins)), 1)
        glass = hj.ising.Ising(weights := upper + upper.T)
        seconds, state = timed(partial(with_bifurcation, weights, seed))
        ours = [hj.ising.solve(glass, key=key, time_limit=seconds / part) for part in (1, 10)]
        rows.append([seconds, glass.energy(state), *(best.energy for best in ours)])
    seconds, theirs, *energies = np.mean(rows, axis=0)
    names = "% lower", "% lower, in a tenth of the time"
    gains = {name: 100 * (ours / theirs - 1) for name, ours in zip(names, energies, strict=True)}
    return {"seconds": seconds} | gains


CASES = {f"{n_spins:,} spins": partial(measure, n_spins) for n_spins in (401, 1009)}
