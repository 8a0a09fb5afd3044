"""Patterns of 4,000 units of 0/1 with a tenth on, under the covariance rule with the threshold
0.56. Recall starts at 16 of the patterns, and has retrieved one at a centred overlap of 0.8.
Finite networks hold somewhat more than infinite ones."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, resampled

N_UNITS, ACTIVITY, THRESHOLD = 4000, 0.1, 0.56


def trial(key: jax.Array, load: float) -> dict[str, jax.Array]:
    pattern_key, key = jax.random.split(key)
    patterns = hj.patterns.biased(pattern_key, round(load * N_UNITS), N_UNITS, ACTIVITY)
    # A unit of 0/1 is (s + 1)/2, so half of each weight acts on s, and half is a bias.
    vectors, scale = (patterns > 0) - ACTIVITY, 1 / (2 * N_UNITS * ACTIVITY * (1 - ACTIVITY))
    bias = hj.OuterProducts(vectors, scale=scale).fields(np.ones(N_UNITS)) - THRESHOLD
    network = hj.OuterProducts(vectors, bias=bias, scale=scale)
    ends = hj.measure.final_overlaps(network, patterns[:16], key=key, max_steps=30)
    return {"overlap": ends.mean(), "retrieved": (ends >= 0.8).mean()}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"load": [0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.6, 0.7]}
    return hj.ensemble.sweep(trial, grid, static="load", trials=8 if full else 3, key=key)


def half_load(result: xr.Dataset) -> xr.DataArray:
    lost = np.maximum.accumulate(1 - result.retrieved.mean("trial").values)
    return xr.DataArray(np.interp(0.5, lost, result["load"]))


def claims(result: xr.Dataset) -> list[Claim]:
    theory, half = hj.theory.sparse_critical_load(ACTIVITY, THRESHOLD), resampled(result, half_load)
    return [
        judge(
            "Sparse patterns raise the capacity as the theory says",
            f"{theory:.2f} (here: half are retrieved within 20% of it)",
            half,
            abs(half.value / theory - 1) < 0.2,
        )
    ]
