"""Hebb's rule on 21 inputs a unit, against SciPy's CSR matrix of the same edges in three orders."""

from functools import partial

import jax
import numpy as np
from scipy import sparse

import hopjax as hj
from benchmarks.timing import Row, best_times, first_call


def measure(n_units: int, seed: int, peers: bool) -> Row:
    """One row of the table."""
    key = jax.random.key(seed)
    graph, patterns = hj.classic.random_graph(key, n_units, 21), hj.patterns.random(key, 7, n_units)
    ours = partial(hj.classic.hebbian, patterns, graph=graph)
    _, costs = first_call(ours)
    (targets, sources), random = graph.tocoo().coords, np.random.default_rng(seed)
    places = np.arange(len(targets))
    orders = {
        "sorted": places,
        "by target": random.permuted(places.reshape(n_units, -1), axis=1).ravel(),
        "shuffled": random.permutation(places),
    }
    weights = np.ones(len(targets), np.float32)
    edges = [(weights, (targets[order], sources[order])) for order in orders.values()]
    rivals = [partial(sparse.csr_array, listed, graph.shape) for listed in edges]
    plain, *others = best_times(ours, *rivals, rounds=3)
    ratios = {f"over CSR, {name}": plain / time for name, time in zip(orders, others, strict=True)}
    return {"hopjax ms": 1e3 * plain} | ratios | costs


CASES = {f"{n_units:,} units": partial(measure, n_units) for n_units in (100_003, 1_000_003)}
