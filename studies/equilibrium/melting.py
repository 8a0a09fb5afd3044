"""Three random patterns in 20,000 units (5,000 at the quick size). A run starts on a pattern or on
their mixture, takes 200 sweeps at a temperature, and is then cooled at once. It has survived if it
ends where it began. From T = 1 on, a melted state may cool into its own start by chance."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge


def trial(key: jax.Array, temperature: jax.Array, n_units: int) -> dict[str, jax.Array]:
    pattern_key, heat_key, cool_key = jax.random.split(key, 3)
    x = hj.patterns.random(pattern_key, 3, n_units)
    network, starts = hj.classic.hebbian(x), jnp.stack([x[0], jnp.sign(x.sum(0))])
    warm = hj.run(
        network, starts, hj.Asynchronous(temperature=temperature), steps=200, key=heat_key
    )
    return {"survived": (hj.recall(network, warm.state, key=cool_key).state == starts).all(1)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.ensemble.sweep(
        partial(trial, n_units=20_000 if full else 5000),
        {"temperature": [0.1, 0.2, 0.3, 0.35, 0.4, 0.43, 0.46, 0.5, 0.6, 0.8, 0.9, 1.0, 1.1]},
        dims={"survived": ["start"]},
        trials=24 if full else 8,
        key=key,
    ).assign_coords(start=["pattern", "mixture"])


def claims(result: xr.Dataset) -> list[Claim]:
    mixture = result.survived.sel(start="mixture").mean("trial")
    half = np.interp(-0.5, -np.minimum.accumulate(mixture.values), result.temperature)
    pattern = estimate(result.survived.sel(start="pattern", temperature=0.6), "wilson")
    theory = hj.theory.mixture_temperature(3)
    return [
        judge(
            "Noise removes mixtures while memories survive",
            f"above T = {theory:.2f} at infinite size (here: half gone by then, not before 0.3)",
            f"half gone at T = {half:.2f}; at T = 0.6 patterns survive in {pattern}",
            0.3 <= half <= theory and pattern.value == 1 and mixture.sel(temperature=0.6) == 0,
        )
    ]
