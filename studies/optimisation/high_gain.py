"""Hebbian networks of 200 units and 10 patterns, as graded networks of rising gain. Each runs from
16 random starts to rest. The signs of where it ends are then tried in the binary network."""

import jax
import jax.numpy as jnp
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

N_UNITS = 200


def trial(key: jax.Array, gain: jax.Array) -> dict[str, jax.Array]:
    pattern_key, start_key = jax.random.split(key)
    binary = hj.classic.hebbian(hj.patterns.random(pattern_key, 10, N_UNITS))
    graded = hj.continuous.GradedNetwork(binary, gain=gain)
    ends = hj.recall(graded, jax.random.normal(start_key, (16, N_UNITS))).state
    corners = ends > 0
    return {
        "output_size": jnp.abs(graded.outputs(ends)).mean(),
        "binary_stable": hj.measure.stability(binary, corners, hj.Asynchronous(tie="keep")).mean(),
        "energy_gap": jnp.abs(hj.energy(graded, ends) - hj.energy(binary, corners)).mean()
        / N_UNITS,
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    gains = [0.5, 1.0, 1.5, 2.0, 4.0, 8.0, 16.0, 50.0, 200.0]
    return hj.ensemble.sweep(trial, {"gain": gains}, trials=24 if full else 4, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    top = result.isel(gain=-1)
    stable, gap = estimate(top.binary_stable, "wilson"), top.energy_gap.mean().item()
    return [
        judge(
            "At high gain the minima are those of the binary network",
            "in the limit (here, at gain 200: over 0.95 stable, energy within 0.01 a unit)",
            f"{stable} stable; energy within {gap:.4f}",
            stable.value > 0.95 and gap < 0.01,
        )
    ]
