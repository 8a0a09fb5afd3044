"""The number of patterns at which half of them are held, at widths N of 12 to 24: a pattern is
held if its own weight is over a half. The exponent is the slope of the logarithm of that count
against N."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, listed, slope

TITLE = "The softmax exponent"
BETAS, WIDTHS, COUNTS = [0.3, 0.45, 0.6], [12, 16, 20, 24], 2 ** np.arange(1, 18)


def trial(key: jax.Array, patterns: str, width: int, beta: jax.Array) -> dict[str, jax.Array]:
    rows = jax.random.normal(key, (COUNTS[-1] + 63, width))
    if patterns == "spherical":
        rows *= width**0.5 / jnp.linalg.norm(rows, axis=1, keepdims=True)
    weights = hj.modern.Memory(rows, beta).weights(rows[:64])
    rivals = jnp.cumsum(weights[:, 64:], axis=1)[:, COUNTS - 2]
    return {"held": (jnp.diag(weights)[:, None] > rivals).mean(0)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"patterns": ["normal", "spherical"], "width": WIDTHS, "beta": BETAS}
    options = {"static": "width", "dims": {"held": ["count"]}, "trials": 16 if full else 6}
    return hj.ensemble.sweep(trial, grid, key=key, **options).assign_coords(count=COUNTS)


def exponent(result: xr.Dataset) -> xr.DataArray:
    def half(held: np.ndarray) -> float:
        return np.interp(-0.5, -held, np.log(COUNTS - 1))

    logs = xr.apply_ufunc(
        half, result.held.mean("trial"), input_core_dims=[["count"]], vectorize=True
    )
    return slope(logs, "width")


def claims(result: xr.Dataset) -> list[Claim]:
    def claim(patterns: str) -> Claim:
        found = exponent(result.sel(patterns=patterns))
        theory = hj.theory.softmax_exponent(BETAS, patterns)
        return judge(
            f"A softmax memory holds exp(αN) {patterns} patterns, at β = {listed(BETAS)}",
            f"α = {listed(theory, '.3f')} (here: within 0.04)",
            listed(found, ".2f"),
            (abs(found - theory) < 0.04).all(),
        )

    return [claim("normal"), claim("spherical")]
