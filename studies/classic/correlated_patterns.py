"""Networks of 400 units hold 20 noisy copies of one parent: load 0.05. Cues have 10% noise, and
count only if restored exactly."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

RULES = {
    "Hebb": hj.classic.hebbian,
    "projection": hj.classic.projection,
    "nearest neighbour": hj.measure.nearest_neighbour,
}


def trial(key: jax.Array, correlation: float, memory: str) -> dict[str, jax.Array]:
    pattern_key, key = jax.random.split(key)
    patterns = hj.patterns.correlated(pattern_key, 20, 400, correlation)
    return {"restored": hj.measure.recall_rate(RULES[memory](patterns), patterns, 0.1, key=key)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    correlations = np.r_[np.arange(0, 0.13, 0.02), np.arange(0.2, 0.95, 0.1), 0.95].round(2)
    grid = {"correlation": correlations, "memory": list(RULES)}
    return hj.ensemble.sweep(trial, grid, trials=400 if full else 50, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    free, hebb, projection = (
        estimate(result.restored.sel(correlation=correlation, memory=memory), "wilson")
        for correlation, memory in [(0, "Hebb"), (0.2, "Hebb"), (0.2, "projection")]
    )
    return [
        judge(
            "Correlated patterns defeat Hebb's rule far below capacity",
            "most fail",
            f"restored {free} at correlation 0, {hebb} at 0.2",
            hebb.high < 0.5 < free.low,
        ),
        judge(
            "The projection rule holds them",
            "most are restored",
            f"{projection} at correlation 0.2",
            projection.low > 0.5,
        ),
    ]
