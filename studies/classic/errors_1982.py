"""Hopfield's experiment: 100 units, started at stored patterns, with the wrong units counted at the
end. His units are 0/1, which are ±1 units with the bias b_i = Σ_j w_ij. Ties keep their state."""

import jax
import jax.numpy as jnp
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

N_UNITS, N_CUES = 100, 5


def trial(key: jax.Array, n_patterns: int, units: str) -> dict[str, jax.Array]:
    pattern_key, key = jax.random.split(key)
    patterns = hj.patterns.random(pattern_key, 15, N_UNITS)
    network = hj.classic.hebbian(patterns, scale=1, count=n_patterns)
    if units == "0/1":
        bias = network.fields(jnp.ones(N_UNITS))
        network = hj.classic.hebbian(patterns, scale=1, count=n_patterns, bias=bias)
    ends = hj.recall(network, patterns[:N_CUES], hj.Asynchronous(tie="keep"), key=key).state
    return {"errors": (ends != patterns[:N_CUES]).sum(1)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"n_patterns": [5, 10, 15], "units": ["0/1", "±1"]}
    return hj.ensemble.sweep(
        trial, grid, dims={"errors": ["cue"]}, trials=20_000 if full else 2000, key=key
    )


def claims(result: xr.Dataset) -> list[Claim]:
    def share(n_patterns: int, units: str, below: int) -> "hj.measure.Estimate":
        return estimate(
            (result.errors.sel(n_patterns=n_patterns, units=units) < below).mean("cue"), "wilson"
        )

    exact, close = share(10, "0/1", 1), share(15, "0/1", 5)
    return [
        judge(
            "With 10 memories in 100 units of 0/1, the fraction recalled exactly",
            "0.6 (here: within 0.05)",
            f"{exact}; with ±1 units, {share(10, '±1', 1)}",
            exact.low > 0.55 and exact.high < 0.65,
        ),
        judge(
            "With 15 memories, the fraction that ends with under 5 errors",
            "about half (here: within 0.1)",
            f"{close}; with ±1 units, {share(15, '±1', 5)}",
            close.low > 0.4 and close.high < 0.6,
        ),
    ]
