"""Max-Cut on generated graphs with ±1 weights, against dwave-samplers: 32 runs of 5,000 sweeps."""

from functools import partial

import jax
import numpy as np
from scipy import sparse

import hopjax as hj
from benchmarks.timing import Row, first_call, timed
from studies.optimisation.gset import with_dwave


def measure(n_nodes: int, degree: int, seed: int, peers: bool) -> Row:
    """One row of the table."""
    rng = np.random.default_rng(seed)
    ends = np.sort(rng.integers(n_nodes, size=(2, n_nodes * degree // 2)), axis=0)
    signs = rng.choice([-1, 1], ends.shape[1])
    graph = hj.ising.Graph(sparse.coo_array((signs, tuple(ends)), (n_nodes, n_nodes)))
    solve = partial(hj.ising.max_cut, graph, key=jax.random.key(seed))
    best, costs = first_call(solve)
    row = {"hopjax s": timed(solve)[0], "cut": best.cut}
    if peers:
        cuts, seconds = with_dwave(graph, seed)
        row |= {"dwave s": seconds, "dwave's cut": cuts.max(), "× dwave": seconds / row["hopjax s"]}
    return row | costs


CASES = {
    f"{n_nodes:,} nodes of degree {degree}": partial(measure, n_nodes, degree)
    for n_nodes, degree in [(301, 100), (1500, 6), (5003, 12)]
}
