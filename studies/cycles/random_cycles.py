"""Networks with normal weights, whose mirror entries have the correlation `symmetry`, run
synchronously from a random state until it repeats. The growth rate is the slope of the mean
logarithm of the period against N."""

import jax
import jax.numpy as jnp
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, resampled, slope


def trial(key: jax.Array, n_units: int, symmetry: jax.Array) -> dict[str, jax.Array]:
    weight_key, start_key = jax.random.split(key)
    network = hj.cycles.random_asymmetric(weight_key, n_units, symmetry)
    result = hj.recall(network, hj.patterns.random(start_key, 1, n_units)[0], max_steps=10**6)
    return {"log_period": jnp.where(result.period > 0, jnp.log(result.period), jnp.nan)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"n_units": [16, 24, 32, 40], "symmetry": [0, 0.1, 0.2, 0.3, 0.5, 0.75, 1]}
    return hj.ensemble.sweep(trial, grid, static="n_units", trials=400 if full else 100, key=key)


def growth_rate(result: xr.Dataset) -> xr.DataArray:
    return slope(result.log_period.mean("trial"), "n_units")


def claims(result: xr.Dataset) -> list[Claim]:
    independent, alike = (resampled(result.sel(symmetry=value), growth_rate) for value in (0, 0.75))
    return [
        judge(
            "With independent weights, cycles grow exponentially with N",
            "a rate above 0, Bastolla and Parisi (here: above 0.1)",
            independent,
            independent.low > 0.1,
        ),
        judge(
            "Symmetry removes that growth",
            "(here: a rate below 0.02 at 0.75)",
            alike,
            alike.high < 0.02,
        ),
    ]
