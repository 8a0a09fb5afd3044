"""The default TSP solver on random cities in a square."""

from functools import partial

import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, peak_memory, timed


def measure(n_cities: int, restarts: int, seed: int, peers: bool) -> Row:
    """One row of the table."""
    instance = hj.tsp.from_coordinates(np.random.default_rng(seed).random((n_cities, 2)))
    solve = partial(hj.tsp.solve, instance, key=jax.random.key(seed), restarts=restarts)
    first, solution = timed(solve)
    later = {"later call s": timed(solve)[0]} if n_cities < 400 else {}
    valid = {"valid %": 100 * solution.restart_valid.mean(), "peak MB": peak_memory() / 1e6}
    return {"first call s": first} | later | valid


CASES = {
    f"{n_cities:,} cities, {restarts} restart{'s' * (restarts > 1)}": partial(
        measure, n_cities, restarts
    )
    for n_cities, restarts in [(25, 32), (50, 32), (100, 32), (200, 32), (400, 8), (1000, 1)]
}
