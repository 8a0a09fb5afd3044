"""Fifteen TSPLIB instances (Gerhard Reinelt) of 48 to 442 cities; the quick size takes the first
three. Every method has its defaults and the best of 32 restarts or starts. The three published
networks are slow, and are run up to 52 cities. fast-tsp, a specialised local search, gets one
second. Times include compiling, on two cores."""

import importlib.util
import time
from collections.abc import Callable
from functools import cache

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies import UnavailableError, public_files
from studies.claims import Claim, explore, judge

TITLE = "TSPLIB"
NAMES = [
    "att48",
    "eil51",
    "berlin52",
    "st70",
    "pr76",
    "gr96",
    "kroA100",
    "rd100",
    "lin105",
    "bier127",
    "ch150",
    "d198",
    "tsp225",
    "a280",
    "pcb442",
]
PUBLISHED = ["chaotic", "talavan-yanez", "hopfield-tank"]
STARTS = 32
AMENDED = "no specialised solver was run, and any tour that was not optimal passed."


def solvers(instance: hj.tsp.Instance, key: jax.Array) -> dict[str, Callable[[], float]]:
    import fast_tsp

    @cache
    def annealed() -> hj.tsp.Solution:
        return hj.tsp.solve(instance, key=key, polish=True)

    def network(method: str) -> Callable[[], float]:
        if instance.n_cities > 52:
            return lambda: np.nan
        return lambda: hj.tsp.solve(instance, key=key, method=method).network_length or np.inf

    def specialised() -> float:
        return hj.tsp.tour_length(instance, fast_tsp.find_tour(instance.distances.astype(int), 1))

    def shortest(tours: np.ndarray) -> float:
        return hj.tsp.tour_length(instance, tours).min()

    cities = np.tile(np.arange(instance.n_cities), (STARTS, 1))
    shuffled = jax.random.permutation(key, cities, axis=1, independent=True)
    return {
        "annealed": lambda: annealed().network_length or np.inf,
        "annealed, polished": lambda: annealed().length,
        "fast-tsp": specialised,
        "random, polished": lambda: shortest(hj.tsp.local_search(instance, shuffled)),
        "nearest neighbour": lambda: shortest(
            hj.tsp.nearest_neighbour(instance, shuffled[0, :STARTS])
        ),
    } | {method: network(method) for method in PUBLISHED}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    if importlib.util.find_spec("fast_tsp") is None:
        raise UnavailableError("install hopjax[figures] for fast-tsp")
    optima = public_files.published("tsplib", "optima.csv")
    names = NAMES[: None if full else 3]
    table = []
    for name in names:
        calls = solvers(hj.tsp.read(public_files.path("tsplib", f"{name}.tsp")), key)
        for call in calls.values():
            jax.clear_caches()
            start = time.perf_counter()
            table.append([100 * (call() / optima[name] - 1), time.perf_counter() - start])
    gap, seconds = np.reshape(table, (len(names), -1, 2)).transpose(2, 0, 1)
    seconds[:, 1] = seconds[:, 0]  # one run gives both
    dims = "instance", "solver"
    return xr.Dataset(
        {"gap": (dims, gap), "seconds": (dims, np.where(np.isnan(gap), np.nan, seconds))},
        {"instance": names, "solver": list(calls)},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    def summary(solver: str) -> str:
        runs = result.sel(solver=solver).dropna("instance")
        gaps = runs.gap.values[np.isfinite(runs.gap.values)]
        sizes = f"; mean gap {gaps.mean():.2f}%, worst {gaps.max():.2f}%" if gaps.size else ""
        return f"tours on {gaps.size} of {runs.gap.size}{sizes}; {runs.seconds.mean():.1f} s each"

    alone, polished = result.gap.sel(solver="annealed"), result.gap.sel(solver="annealed, polished")
    return [
        judge(
            "Relaxation alone finds short tours",
            "our target: all valid, mean gap at most 4%, none above 10%",
            summary("annealed"),
            alone.mean() <= 4 and alone.max() <= 10,
        ),
        judge(
            "2-opt and Or-opt shorten them further",
            "our target: mean gap at most 1.5%",
            summary("annealed, polished"),
            polished.mean() <= 1.5,
        ),
        judge(
            "The network does not beat specialised solvers: fast-tsp is better",
            "(here: a smaller mean gap in less time)",
            f"fast-tsp: {summary('fast-tsp')}",
            result.gap.sel(solver="fast-tsp").mean() < alone.mean()
            and result.seconds.sel(solver="fast-tsp").mean()
            < result.seconds.sel(solver="annealed").mean(),
        ),
        explore("The same polish from 32 random tours", summary("random, polished")),
        explore("Nearest neighbour from 32 cities", summary("nearest neighbour")),
        *(explore(f"The {method} network", summary(method)) for method in PUBLISHED),
    ]
