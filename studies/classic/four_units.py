"""Store (+,−,+,−) and (+,+,−,−) by Hebb's rule, and follow the cue (+,−,−,−) in all 24 orders."""

import itertools

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

PATTERNS, CUE = np.array([[1, -1, 1, -1], [1, 1, -1, -1]]), np.array([1, -1, -1, -1])


def run(key: jax.Array, full: bool) -> xr.Dataset:
    network = hj.classic.hebbian(PATTERNS, scale=1)
    trace = hj.trace_units(network, CUE, hj.Asynchronous("sequential"))
    states = np.vstack([CUE, trace.state])
    orders = np.array(list(itertools.permutations(range(4))))
    ends = jax.vmap(lambda order: hj.recall(network, CUE, hj.Asynchronous(order)).state)(orders)
    return xr.Dataset(
        {
            "weights": (("target", "source"), np.asarray(network.matrix())),
            "state": (("visit", "unit"), states),
            "energy": ("visit", np.asarray(hj.energy(network, states))),
            "reached": (("order", "pattern"), np.asarray(hj.overlap(ends, PATTERNS) == 1)),
        }
    )


def claims(result: xr.Dataset) -> list[Claim]:
    first, last = result.energy.values[[0, -1]] + 0
    counts = result.reached.sum("order").values.tolist()
    return [
        judge(
            "Updated in order, the four-unit cue falls to the second pattern",
            "energy 0 to −4",
            f"{first:g} to {last:g} (exact)",
            (first, last) == (0, -4) and np.array_equal(result.state[-1], PATTERNS[1]),
        ),
        judge(
            "The order decides which of two equally near patterns is reached",
            "12 orders each",
            f"{counts[0]} and {counts[1]} (exact)",
            counts == [12, 12],
        ),
    ]
