"""The 1985 network on the ten cities, with A = B = 500 and C = 200, over the weight D of the
distances and the input's n. A trial is one run of 4,000 Euler steps from the published start."""

import jax
import jax.numpy as jnp
import xarray as xr

import hopjax as hj
from studies.claims import Claim, explore

TITLE = "The 1985 constants"


def trial(key: jax.Array, D: jax.Array, n: jax.Array) -> dict[str, jax.Array]:
    cities = hj.tsp.ten_cities()
    network = hj.tsp.hopfield_tank(cities, D=D, n=n)
    start = -0.022 + jax.random.uniform(key, (100,), minval=-0.002, maxval=0.002)
    end = hj.run(network, start, hj.continuous.Euler(5e-6), steps=4000).state
    outputs = network.outputs(end).reshape(10, 10)
    tour, valid = outputs.argmax(0), hj.tsp.is_permutation(outputs)
    length = jnp.asarray(cities.distances)[tour, jnp.roll(tour, -1)].sum()
    return {"valid": valid, "length": jnp.where(valid, length, jnp.nan)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {
        "D": [100.0, 200.0, 300.0, 400.0, 500.0, 650.0, 800.0],
        "n": [11.0, 12.0, 13.0, 14.0, 15.0, 16.0],
    }
    return hj.ensemble.sweep(trial, grid, trials=200 if full else 20, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    valid, length = result.valid.mean("trial"), result.length.mean("trial")

    def at(place: dict) -> str:
        share, mean = valid.sel(place).item(), length.sel(place).item()
        return f"D = {place['D']:g}, n = {place['n']:g}: {share:.2f} valid, mean length {mean:.2f}"

    best = length.where(valid >= min(0.8, valid.max().item()))
    chosen = {name: result[name][i].item() for name, i in best.argmin(...).items()}
    return [
        explore("The published constants", at({"D": 500, "n": 15})),
        explore("The shortest tours among constants that are mostly valid", at(chosen)),
    ]
