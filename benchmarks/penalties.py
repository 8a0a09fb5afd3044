"""QUBOs with penalties, against dwave-samplers' annealer and tabu search: half a second each."""

from collections.abc import Callable
from functools import partial

import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, timed

SECONDS, INSTANCES = 0.5, 4

Random = np.random.Generator


def penalised(
    cost: np.ndarray, rows: np.ndarray, totals: np.ndarray, penalty: float
) -> hj.ising.Qubo:
    squares = rows.T @ rows - 2 * np.diag(totals @ rows)
    return hj.ising.Qubo(cost + penalty * squares, penalty * totals @ totals)


def choosing(n_bits: int, rng: Random) -> hj.ising.Qubo:
    """A quarter of the items, with costs on single ones and on pairs."""
    cost = np.diag(rng.random(n_bits)) + np.triu(rng.normal(0, 0.2, (n_bits, n_bits)), 1)
    return penalised(cost, np.ones((1, n_bits)), np.array([n_bits // 4]), 100)


def knapsack(n_bits: int, rng: Random) -> hj.ising.Qubo:
    """Eight bits are the slack."""
    values, weights = rng.integers(1, 50, n_bits - 8), rng.integers(1, 30, n_bits - 8)
    row, cost = np.r_[weights, 2 ** np.arange(8)], -np.diag(np.r_[values, np.zeros(8)])
    return penalised(cost, row[None], np.array([weights.sum() // 3]), 50)


def partition(n_bits: int, rng: Random) -> hj.ising.Qubo:
    numbers = rng.integers(1, 10**5, n_bits).astype(float)
    return penalised(np.zeros((n_bits, n_bits)), 2 * numbers[None], np.array([numbers.sum()]), 1)


def assignment(n_bits: int, rng: Random) -> hj.ising.Qubo:
    side = round(n_bits**0.5)
    one, every = np.eye(side), np.ones((1, side))
    rows = np.vstack([np.kron(one, every), np.kron(every, one)])
    return penalised(np.diag(rng.integers(1, 100, side**2)), rows, np.ones(2 * side), 200)


def with_dwave(qubo: hj.ising.Qubo, seed: int) -> list[float]:
    """The best values of the annealer and of tabu search, each with its defaults."""
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler, TabuSampler

    model = dimod.BinaryQuadraticModel(qubo.matrix.toarray(), "BINARY")
    anneal = partial(SimulatedAnnealingSampler().sample, model, seed=seed)
    reads = round(20 * SECONDS / timed(partial(anneal, num_reads=20), pause=0)[0])
    found = (
        anneal(num_reads=reads),
        TabuSampler().sample(model, timeout=int(1000 * SECONDS), seed=seed),
    )
    return [qubo.value([one.first.sample[i] for i in range(len(model))]) for one in found]


def measure(draw: Callable, n_bits: int, seed: int, peers: bool) -> Row:
    """How many instances end as well as, and better than, the better rival."""
    rng = np.random.default_rng([seed, n_bits])
    row = {"as good": 0.0, "better": 0.0, "longest s": 0.0}
    solve = partial(hj.ising.solve, key=jax.random.key(seed), time_limit=SECONDS)
    for qubo in (draw(n_bits, rng) for _ in range(INSTANCES)):
        solve(qubo, steps=1)
        seconds, best = timed(partial(solve, qubo), pause=0)
        row["longest s"] = max(row["longest s"], seconds)
        gap = best.energy - min(with_dwave(qubo, seed)) if peers else np.nan
        row["as good"] += gap < 1e-6
        row["better"] += gap < -1e-6
    return row


CASES = {
    f"{draw.__name__}, {n_bits} bits": partial(measure, draw, n_bits)
    for draw in (choosing, knapsack, partition, assignment)
    for n_bits in (36, 100)
}
