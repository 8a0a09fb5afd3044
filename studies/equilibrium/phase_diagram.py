"""Hebbian networks of 2,000 units, started at 4 of their patterns and run at each temperature. The
overlap is averaged over the last 20 of 100 sweeps."""

from collections.abc import Callable

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge


def overlap(
    network: hj.Network, patterns: jax.Array, key: jax.Array, temperature: float
) -> jax.Array:
    warm = hj.Asynchronous(temperature=temperature)
    course = hj.measure.overlap_over_time(network, patterns, 0, key=key, steps=100, dynamics=warm)
    return course[-20:].mean()


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.measure.over_networks(
        overlap,
        hj.classic.hebbian,
        2000,
        np.arange(0.01, 0.185, 0.01 if full else 0.02).round(2),
        grid={"temperature": np.arange(0, 1.45, 0.1).round(1)},
        n_cues=4,
        trials=12 if full else 4,
        key=key,
    ).squeeze("n_units")


def claims(result: xr.Dataset) -> list[Claim]:
    load, temperature = xr.broadcast(result["load"], result.temperature)
    edge = hj.theory.critical_load(temperature)

    def over(region: np.ndarray, measure: Callable) -> "hj.measure.Estimate":
        return estimate(measure(result.overlap).where(region).mean(["load", "temperature"]))

    theory = load.copy(data=hj.theory.retrieval_overlap(load, temperature))
    inside = over(load < 0.7 * edge, lambda measured: abs(measured - theory))
    outside = over(load > edge + 0.05, abs)
    return [
        judge(
            "Below 0.7 of the critical line the overlap follows the theory",
            "no difference (here: below 0.02)",
            f"mean difference {inside}",
            inside.value < 0.02,
        ),
        judge(
            "At loads 0.05 past the critical line retrieval is lost",
            "overlap 0 at equilibrium (here: below 0.3)",
            outside,
            outside.high < 0.3,
        ),
    ]
