"""The field of the 1985 network at 100 cities, against NumPy's product with explicit weights."""

from functools import partial

import jax
import numpy as np

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call

REPEATS = 20


def measure(n_states: int, seed: int, peers: bool) -> Row:
    """One row of the table."""
    rng = np.random.default_rng(seed)
    network = hj.tsp.hopfield_tank(rng.random((100, 2)))
    states = rng.normal(-0.05, 0.01, (n_states, network.n_units)).astype(np.float32)
    result, costs = first_call(lambda: network.fields(states))
    weights = np.asarray(network.wiring.matrix())

    def explicit() -> np.ndarray:
        return (1 + np.tanh(50 * states)) / 2 @ weights.T + np.asarray(network.input)

    np.testing.assert_allclose(result, explicit(), atol=1e-5 * network.input.max())
    calls = (
        lambda: network.fields(states),
        partial(jax.jit(lambda u: network.fields(u)), states),
        explicit,
    )
    repeated = (lambda call=call: [np.asarray(call()) for _ in range(REPEATS)] for call in calls)
    plain, jitted, rival = (1e3 * seconds / REPEATS for seconds in best_times(*repeated, rounds=3))
    times = {"hopjax ms": plain, "explicit ms": rival}
    return times | {"× explicit": rival / plain, "× explicit, in jit": rival / jitted} | costs


CASES = {"1 state": partial(measure, 1), "32 states": partial(measure, 32)}
