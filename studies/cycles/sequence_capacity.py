"""A sequence is started at its first pattern, and its overlap with the pattern due is taken after
300 steps. The Hebbian rule has 2,000 units; the polynomial rules have 100."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

STEPS, LARGE, SMALL = 300, 2000, 100


def overlap(key: jax.Array, n_units: int, length: int, power: int) -> jax.Array:
    patterns = hj.patterns.random(key, length, n_units)
    end = hj.run(hj.cycles.sequence(patterns, power), patterns[0], steps=STEPS).state
    return hj.overlap(end, patterns[STEPS % length])


def run(key: jax.Array, full: bool) -> xr.Dataset:
    def hebbian(key: jax.Array, load: float) -> dict[str, jax.Array]:
        return {"hebbian": overlap(key, LARGE, round(load * LARGE), 1)}

    def polynomial(key: jax.Array, length: int) -> dict[str, jax.Array]:
        return {
            "polynomial": jnp.array([overlap(key, SMALL, length, power) for power in (1, 2, 3)])
        }

    options = {"trials": 60 if full else 12, "key": key}
    loads, lengths = {"load": np.arange(22, 33) / 100}, {"length": 10 * 2 ** np.arange(0, 12)}
    dims = {"polynomial": ["power"]}
    parts = [
        hj.ensemble.sweep(hebbian, loads, static="load", **options),
        hj.ensemble.sweep(polynomial, lengths, static="length", dims=dims, **options),
    ]
    return xr.merge(parts, compat="no_conflicts").assign_coords(power=[1, 2, 3])


def claims(result: xr.Dataset) -> list[Claim]:
    below, above = (estimate(result.hebbian.sel(load=load) > 0.5) for load in (0.25, 0.29))
    followed = (result.polynomial > 0.5).mean("trial") > 0.5
    longest = [
        result.length.values[followed.sel(power=power)].max(initial=0) for power in (1, 2, 3)
    ]
    return [
        judge(
            "The Hebbian sequence rule fails near load 0.269",
            f"{hj.theory.sequence_critical_load():.3f} (here: between 0.25 and 0.29)",
            f"fraction followed {below} at 0.25, {above} at 0.29",
            above.high < 0.5 < below.low,
        ),
        judge(
            "A polynomial rule follows far longer sequences",
            "longer with each power",
            f"lengths {longest[0]}, {longest[1]} and {longest[2]} at powers 1, 2 and 3",
            longest[0] < longest[1] < longest[2],
        ),
    ]
