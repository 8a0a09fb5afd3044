"""Hebbian networks of 10,000 units under synchronous updates, each from 32 cues at one overlap
with a pattern. The theory is exact for two steps, and after them is that of Amari and Maginu."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, explore, judge, listed

N_UNITS, STEPS = 10_000, 12
CASES = {"0.1, 0.3": (0.1, 0.3), "0.13, 0.4": (0.13, 0.4), "0.2, 0.6": (0.2, 0.6)}


def trial(key: jax.Array, case: str) -> dict[str, jax.Array]:
    (load, start), (pattern_key, cue_key) = CASES[case], jax.random.split(key)
    patterns = hj.patterns.random(pattern_key, round(load * N_UNITS), N_UNITS, np.int8)
    cues = hj.patterns.flip(cue_key, patterns[:32], count=round((1 - start) / 2 * N_UNITS))

    def observe(states: jax.Array) -> jax.Array:
        return hj.paired_overlap(states, patterns[:32]).mean()

    network = hj.classic.hebbian(patterns)
    return {"overlap": hj.run(network, cues, hj.Synchronous(), steps=STEPS, observe=observe).trace}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"case": list(CASES)}, {"overlap": ["step"]}
    result = hj.ensemble.sweep(trial, grid, dims=dims, trials=16 if full else 5, key=key)
    theory = [hj.theory.synchronous_overlaps(*case, STEPS) for case in CASES.values()]
    return result.assign(theory=(("case", "step"), theory)).assign_coords(step=np.arange(STEPS) + 1)


def claims(result: xr.Dataset) -> list[Claim]:
    gaps = abs(result.overlap.mean("trial") - result.theory)
    first_two = gaps.sel(step=[1, 2]).max().item()
    return [
        judge(
            "The first two synchronous steps follow the theory",
            "exactly (here: within 0.005)",
            f"within {first_two:.4f}",
            first_two < 0.005,
        ),
        explore(
            f"The error of the approximation at step {STEPS}", listed(gaps.sel(step=STEPS), ".2f")
        ),
    ]
