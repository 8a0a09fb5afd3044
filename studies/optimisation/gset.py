"""Six Gset graphs (Helmberg and Rendl). dwave-samplers makes 32 runs of 5,000 sweeps on one thread.
hopjax has its defaults, on two cores, and its times leave out compiling. "At equal time" gives
dwave-samplers as many of its runs as fit into hopjax's time."""

import importlib.util
import time
from typing import Any

import jax
import numpy as np
import xarray as xr
from scipy import sparse

import hopjax as hj
from studies import UnavailableError, public_files
from studies.claims import Claim, explore, judge

SOLVERS = ["stochastic", "graded", "dwave-samplers", "dwave-samplers at equal time"]
AMENDED = "times included compiling."


def with_dwave(graph: hj.ising.Graph, seed: int) -> tuple[np.ndarray, float]:
    """The cut of each of 32 runs, and their time without building the model."""
    import dimod
    from dwave.samplers import SimulatedAnnealingSampler

    edges = sparse.triu(graph.weights)
    model = dimod.BinaryQuadraticModel.from_numpy_vectors(
        np.zeros(graph.n_nodes), (edges.row, edges.col, edges.data), 0, "SPIN"
    )
    start = time.perf_counter()
    runs: Any = SimulatedAnnealingSampler().sample(model, num_reads=32, num_sweeps=5000, seed=seed)
    return (graph.weights.sum() / 2 - runs.record.energy) / 2, time.perf_counter() - start


def run(key: jax.Array, full: bool) -> xr.Dataset:
    if importlib.util.find_spec("dwave") is None:
        raise UnavailableError("install hopjax[figures] for dwave-samplers")
    best_known, table = public_files.published("gset", "best_known.csv"), []
    names = list(best_known)[: None if full else 3]
    for name in names:
        graph, row = hj.ising.read_graph(public_files.path("gset", f"{name}.txt")), []
        for method in SOLVERS[:2]:
            hj.ising.max_cut(graph, key=key, method=method, steps=1)
            start = time.perf_counter()
            row.append(
                (hj.ising.max_cut(graph, key=key, method=method).cut, time.perf_counter() - start)
            )
        cuts, seconds = with_dwave(graph, int(jax.random.randint(key, (), 0, 2**30)))
        fitting = int(np.clip(np.ceil(32 * row[0][1] / seconds), 1, 32))
        row += [(cuts.max(), seconds), (cuts[:fitting].max(), seconds * fitting / 32)]
        table.append(np.array(row) / [best_known[name] / 100, 1])
    share, seconds = np.transpose(table, (2, 0, 1))
    dims = "graph", "solver"
    return xr.Dataset(
        {"share": (dims, share), "seconds": (dims, seconds)}, {"graph": names, "solver": SOLVERS}
    )


def claims(result: xr.Dataset) -> list[Claim]:
    def summary(solver: str) -> str:
        runs = result.sel(solver=solver)
        times = f"{runs.seconds.min():.1f} to {runs.seconds.max():.1f} s"
        return f"mean {runs.share.mean():.2f}%, lowest {runs.share.min():.2f}%; {times}"

    ours, theirs = (result.sel(solver=solver) for solver in ("stochastic", "dwave-samplers"))
    return [
        judge(
            "The method carries over to another quadratic cost",
            "our target: 99% of the best known cut, 99.7% on average, within dwave-samplers' time",
            summary("stochastic"),
            ours.share.min() >= 99
            and ours.share.mean() >= 99.7
            and (ours.seconds <= theirs.seconds).all(),
        ),
        explore("Graded units", summary("graded")),
        *(explore(solver, summary(solver)) for solver in SOLVERS[2:]),
    ]
