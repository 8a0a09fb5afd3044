"""Monte Carlo at a temperature: lattices against thrml, and dense networks against Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from scipy import sparse

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call

SWEEPS, N_UNITS = 300, 1024


def _row(network: Any, states: Any, dynamics: Any, key: Any, rival: Callable[[], Callable]) -> Row:
    ours = partial(hj.run, network, states, dynamics, steps=SWEEPS, key=key)
    result, costs = first_call(ours)
    theirs = rival()
    ends = np.reshape(theirs(), result.state.shape)
    gaps = np.ravel(hj.energy(network, result.state) - hj.energy(network, ends))
    assert abs(gaps.mean()) < 4 * gaps.std() / len(gaps) ** 0.5, "the energies differ"
    observed = partial(ours, observe=lambda states: hj.energy(network, states))
    plain, watched, other = best_times(ours, observed, theirs, rounds=3, pause=0.05)
    each = 1e9 / SWEEPS / states.size
    row = {"hopjax ns": each * plain, "rival ns": each * other, "× rival": other / plain}
    return row | {"with energies": watched / plain} | costs


def lattice(shape: tuple[int, ...], n_chains: int, seed: int, peers: bool) -> Row:
    """±J bonds at T = 1.5, on the checkerboard."""
    bonds_key, start_key, key = jax.random.split(jax.random.key(seed), 3)
    network = hj.lattice(shape, jax.random.rademacher(bonds_key, (len(shape), *shape)))
    classes = hj.colour_classes(network)

    def thrml() -> Callable:
        from benchmarks.thrml_lattice import sampler

        targets, sources, weights = map(np.asarray, network.edges())
        bonds = sparse.triu(sparse.coo_array((weights, (targets, sources))))
        return sampler(bonds, np.asarray(classes.colours), 1.5, n_chains, SWEEPS)

    states = hj.patterns.random(start_key, n_chains, network.n_units)
    return _row(network, states, hj.Asynchronous(classes, 1.5), key, thrml)


def dense(n_patterns: int, ladder: Any, n_ladders: int, seed: int, peers: bool) -> Row:
    """Hebb's rule, by Metropolis in sequential order."""
    patterns_key, start_key, key = jax.random.split(jax.random.key(seed), 3)
    network = hj.classic.hebbian(hj.patterns.random(patterns_key, n_patterns, N_UNITS))
    states = hj.patterns.random(start_key, n_ladders * len(ladder), N_UNITS)
    states = states.reshape(n_ladders, len(ladder), N_UNITS)

    def numba() -> Callable:
        from benchmarks.numba_tempering import run

        betas = 1 / np.asarray(ladder) / N_UNITS
        return partial(run, np.asarray(network.raw_matrix()), np.asarray(states), betas, SWEEPS)

    if len(ladder) > 1:
        dynamics = hj.Tempering(ladder, "sequential", "metropolis")
    else:
        dynamics = hj.Asynchronous("sequential", ladder[0], rule="metropolis")
    return _row(network, states, dynamics, key, numba)


LADDER = np.linspace(0.5, 1.5, 16)
CASES = {
    "64², 64 chains": partial(lattice, (64, 64), 64),
    "50², 32 chains": partial(lattice, (50, 50), 32),
    "16³, 32 chains": partial(lattice, (16, 16, 16), 32),
    "22³, 45 chains": partial(lattice, (22, 22, 22), 45),
    "Metropolis, 20 patterns, T = 0.8": partial(dense, 20, [0.8], 64),
    "Metropolis, 51 patterns, T = 1.2": partial(dense, 51, [1.2], 64),
    "Metropolis, 205 patterns, T = 0.5": partial(dense, 205, [0.5], 64),
    "tempering, 51 patterns": partial(dense, 51, LADDER, 4),
    "tempering, 205 patterns": partial(dense, 205, LADDER, 4),
}
