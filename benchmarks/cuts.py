"""Max-Cut with the defaults, against dwave-samplers: 32 runs of 5,000 sweeps."""

import os
from functools import partial

import jax
import numpy as np
from scipy import sparse

import hopjax as hj
from benchmarks.timing import Row, first_call, timed
from studies import public_files
from studies.optimisation.gset import with_dwave


def time_to_target(hits: np.ndarray, seconds: float) -> float | None:
    """The time in which runs like these reach the target with 99% confidence, if any did."""
    if not hits.any():
        return None
    runs = 1 if hits.all() else max(np.log(0.01) / np.log1p(-hits.mean()), 1)
    return runs * seconds / len(hits)


def measure(graph: hj.ising.Graph, best_known: float, seed: int, peers: bool) -> Row:
    """One row of the table."""
    solve = partial(hj.ising.max_cut, graph, key=jax.random.key(seed))
    _, costs = first_call(partial(solve, steps=1))
    seconds, best = timed(solve)
    row = {"hopjax s": seconds, "cut": best.cut}
    row["99% s"] = time_to_target(best.restart_cuts >= best_known, seconds)
    if peers:
        cuts, theirs = with_dwave(graph, seed)
        row |= {"dwave s": theirs, "dwave's cut": cuts.max(), "× dwave": theirs / seconds}
        row["dwave's 99% s"] = time_to_target(cuts >= best_known, theirs)
    return row | costs


def generated(n_nodes: int, degree: int, seed: int, peers: bool) -> Row:
    """A random graph with ±1 weights."""
    rng = np.random.default_rng(seed)
    ends = np.sort(rng.integers(n_nodes, size=(2, n_nodes * degree // 2)), axis=0)
    signs = rng.choice([-1, 1], ends.shape[1])
    graph = hj.ising.Graph(sparse.coo_array((signs, tuple(ends)), (n_nodes, n_nodes)))
    return measure(graph, np.inf, seed, peers)


def gset(folder: str, name: str, best_known: int, seed: int, peers: bool) -> Row:
    """One of the public graphs."""
    graph = hj.ising.read_graph(public_files.path(folder, f"{name}.txt"))
    return measure(graph, best_known, seed, peers)


CASES = {
    name: partial(gset, folder, name, cut)
    for folder in (["gset", "gset-large"] if "HOPJAX_DATA" in os.environ else [])
    for name, cut in public_files.published(folder, "best_known.csv").items()
} | {
    f"{n_nodes:,} nodes of degree {degree}": partial(generated, n_nodes, degree)
    for n_nodes, degree in [(301, 100), (1500, 6)]
}
