"""Our own exploration. One dense ring holds a domain of +1 blocks and one of −1, each of the same
width. It is updated asynchronously in random order until one domain has vanished."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy import stats

import hopjax as hj
from studies.claims import Claim, estimate, explore


def trial(key: jax.Array, d: int, width: int) -> dict[str, jax.Array]:
    network = hj.cycles.dense([2 * width], d)
    state = hj.cycles.encode(network, np.arange(2 * width) < width)
    end = hj.recall(network, state, hj.Asynchronous(), key=key, max_steps=10**6)
    return {"lifetime": jnp.where(end.converged, end.steps, jnp.nan)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"d": [5, 25, 125, 625] if full else [5, 25, 125], "width": [3, 5, 10]}
    return hj.ensemble.sweep(trial, grid, static=list(grid), trials=200 if full else 50, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    logs = np.log(result.lifetime.mean("trial", skipna=False))
    by_size, by_width = (
        stats.linregress(np.log(result[axis]), logs.mean(other))
        for axis, other in (("d", "width"), ("width", "d"))
    )
    lifetimes = ", ".join(
        f"{estimate(result.lifetime.sel(width=5, d=d))} at d = {d}" for d in (5, 25, 125)
    )
    return [
        explore("The sweeps that a word with domains of 5 blocks lasts", lifetimes),
        explore(
            "The powers of d and of the width with which its life grows",
            f"{by_size.slope:.2f} ± {by_size.stderr:.2f}, "
            f"and {by_width.slope:.2f} ± {by_width.stderr:.2f}",
        ),
    ]
