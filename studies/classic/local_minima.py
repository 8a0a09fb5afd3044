"""Every state of Hebbian networks of 12, 16 and 20 units is tested against single flips. The
number of patterns is made odd, so that no field is zero. The exponent is the slope of ln⟨minima⟩
against N."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, resampled, slope

LOADS = [0.25, 0.5, 1, 2, 4, 16]
SPIN_GLASS = 0.1992


def trial(key: jax.Array, n_units: int, load: float) -> dict[str, jax.Array]:
    patterns = hj.patterns.random(key, round(load * n_units) | 1, n_units)
    network = hj.DenseNetwork(hj.classic.hebbian(patterns).raw_matrix())

    def count(numbers: jax.Array) -> jax.Array:
        states = 2 * (numbers[:, None] >> jnp.arange(n_units)[None] & 1) - 1
        return (states * network.fields(states) > 0).all(-1).sum()

    half = jnp.arange(2 ** (n_units - 1)).reshape(-1, 2**11)  # the rest are their mirror images
    return {"minima": 2 * jax.lax.map(count, half).sum()}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, trials = {"n_units": [12, 16, 20], "load": LOADS}, 300 if full else 60
    return hj.ensemble.sweep(trial, grid, static=list(grid), trials=trials, key=key)


def exponent(result: xr.Dataset) -> xr.DataArray:
    return slope(np.log(result.minima.mean("trial")), "n_units")


def claims(result: xr.Dataset) -> list[Claim]:
    lowest, highest = (resampled(result.sel(load=load), exponent) for load in (LOADS[0], LOADS[-1]))
    return [
        judge(
            "Local minima are exponentially many, and more so at a higher load",
            "an exponent above 0 that rises with the load, Gardner 1986",
            f"{lowest} at load {LOADS[0]}; {highest} at {LOADS[-1]}",
            lowest.low > 0 and lowest.high < highest.low,
        ),
        judge(
            "At high load their exponent is that of the Sherrington–Kirkpatrick glass",
            f"{SPIN_GLASS}, Tanaka and Edwards 1980 (here: within 0.015)",
            highest,
            abs(highest.value - SPIN_GLASS) < 0.015,
        ),
    ]
