"""The square Ising ferromagnet with periodic boundaries, by Metropolis on the checkerboard. A trial
is 8 chains at each temperature, of 40 L² sweeps after a burn-in of 5 L². The crossing is that of
straight lines through the cumulants of L = 12 and 24."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, resampled, root

TITLE = "Binder's crossing"
ONSAGER = 2 / np.log(1 + np.sqrt(2))
TEMPERATURES = np.array([2.23, 2.25, 2.27, 2.29])


def trial(key: jax.Array, length: int) -> dict[str, jax.Array]:
    network = hj.lattice((length, length))
    dynamics = hj.Asynchronous(hj.colour_classes(network), TEMPERATURES, rule="metropolis")

    def moments(states: jax.Array) -> dict[str, jax.Array]:
        magnetisation = states.mean(-1)
        return {"m2": (magnetisation**2).mean(0), "m4": (magnetisation**4).mean(0)}

    start, n_units = np.ones((8, 1, length**2)), length**2
    timing = {"steps": 45 * n_units, "burn_in": 5 * n_units, "every": 10, "average": True}
    return hj.run(network, start, dynamics, key=key, observe=moments, **timing).trace


def run(key: jax.Array, full: bool) -> xr.Dataset:
    dims = {"m2": ["temperature"], "m4": ["temperature"]}
    grid, trials = {"length": [8, 12, 24]}, 16 if full else 4
    result = hj.ensemble.sweep(trial, grid, static="length", dims=dims, trials=trials, key=key)
    return result.assign_coords(temperature=TEMPERATURES)


def cumulant(result: xr.Dataset) -> xr.DataArray:
    return 1 - result.m4.mean("trial") / (3 * result.m2.mean("trial") ** 2)


def crossing(result: xr.Dataset) -> xr.DataArray:
    both = cumulant(result)
    return root(both.sel(length=24) - both.sel(length=12), "temperature")


def claims(result: xr.Dataset) -> list[Claim]:
    temperature = resampled(result, crossing)
    critical = resampled(result.sel(length=24, temperature=2.27), cumulant)
    return [
        judge(
            "The cumulants cross at Onsager's temperature",
            "2.2692 (here: the interval within 0.015)",
            temperature,
            max(ONSAGER - temperature.low, temperature.high - ONSAGER) < 0.015,
        ),
        judge(
            "There the cumulant has its universal value",
            "0.6107, Kamieniarz and Blöte 1993 (here: within 0.005)",
            critical,
            abs(critical.value - 0.6107) < 0.005,
        ),
    ]
