"""Hebbian networks of 1,000 units, 16 patterns tried in each. A basin's radius is the fraction of
units that can flip with the overlap still ending at 0.9 or more. Partial cues clamp half the
units."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

STARTS = np.linspace(0, 1, 21)


def measure(network: hj.Network, patterns: jax.Array, key: jax.Array) -> dict[str, jax.Array]:
    map_key, radius_key, cue_key, order_key = jax.random.split(key, 4)
    known = np.arange(network.n_units) % 2 == 0
    cues = hj.patterns.partial_cue(cue_key, patterns, known)
    completed = hj.recall(network, cues, hj.Asynchronous(clamped=known), key=order_key).state
    return {
        "final_overlap": hj.measure.retrieval_map(network, patterns, STARTS, key=map_key),
        "radius": hj.measure.basin_radius(network, patterns, key=radius_key),
        "completed": jnp.diag(hj.overlap(completed, patterns)).mean(),
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return (
        hj.measure.over_networks(
            measure,
            hj.classic.hebbian,
            1000,
            np.arange(0.02, 0.15, 0.02).round(2),
            n_cues=16,
            dims={"final_overlap": ["initial_overlap"]},
            trials=100 if full else 16,
            key=key,
        )
        .squeeze("n_units")
        .assign_coords(initial_overlap=STARTS)
    )


def claims(result: xr.Dataset) -> list[Claim]:
    radii = [estimate(radius) for radius in result.radius]
    completed = estimate(result.completed.sel(load=0.06), "wilson")
    return [
        judge(
            "Basins shrink with load",
            "the radius falls",
            f"{radii[0]} at load 0.02, {radii[-1]} at 0.14",
            (np.diff([radius.value for radius in radii]) < 0).all()
            and radii[-1].high < radii[0].low,
        ),
        judge(
            "Half of a pattern restores the rest, at load 0.06",
            "overlap near 1 (here: above 0.99)",
            completed,
            completed.value > 0.99,
        ),
    ]
