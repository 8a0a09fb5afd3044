"""Hebb's rule on random graphs of 20,000 units with 101 inputs each, run for 60 synchronous steps
from a pattern. The load is the number of patterns for each input. Every number of patterns is
odd, so no field is zero. The theory is the limit in which a unit hears a vanishing fraction of the
others; here it hears 0.5%."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

N_UNITS, IN_DEGREE = 20_000, 101
COUNTS = np.array([11, 21, 31, 41, 51, 57, 75, 91])


def run(key: jax.Array, full: bool) -> xr.Dataset:
    keys, overlaps = jax.random.split(key, (8 if full else 3, 2)), []
    for graph_key, pattern_key in keys:
        graph = hj.classic.random_graph(graph_key, N_UNITS, IN_DEGREE)
        patterns = hj.patterns.random(pattern_key, COUNTS.max(), N_UNITS)
        for count in COUNTS:
            network = hj.classic.hebbian(patterns, count=count, graph=graph)
            end = hj.run(network, patterns[0], hj.Synchronous(), steps=60).state
            overlaps.append(hj.overlap(end, patterns[0]))
    values = np.reshape(overlaps, (len(keys), -1))
    return xr.Dataset({"overlap": (("trial", "load"), values)}, {"load": COUNTS / IN_DEGREE})


def claims(result: xr.Dataset) -> list[Claim]:
    gaps = abs(result.overlap.mean("trial") - hj.theory.diluted_overlap(result["load"]))
    return [
        judge(
            "Under strong dilution the overlap fades continuously, and is lost at load 2/π",
            "m = erf(m/√2α) (here: within 0.05 at every load)",
            f"within {gaps[:4].max():.3f} up to load 0.41, and {gaps.max():.3f} at all loads",
            gaps.max() < 0.05,
        )
    ]
