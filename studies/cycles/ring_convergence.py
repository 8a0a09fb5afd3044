"""Two rings of 8 blocks of d units, from uniformly random states, until every block has one
sign."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy import stats

import hopjax as hj
from studies.claims import Claim, estimate, judge

IN_DEGREES = {"dense": None, "h = 3": 3, "h = 5": 5}


def trial(key: jax.Array, d: int) -> dict[str, jax.Array]:
    wiring_key, start_key = jax.random.split(key)
    steps, aligned = [], []
    for in_degree in IN_DEGREES.values():
        network = hj.cycles.dense([8, 8], d)
        if in_degree:
            network = hj.cycles.sparse(wiring_key, [8, 8], d, in_degree)
        end = hj.recall(
            network, hj.patterns.random(start_key, 1, network.n_units)[0], max_steps=200
        )
        steps.append(end.steps)
        aligned.append(
            hj.cycles.block_distance(network, end.state, hj.cycles.decode(network, end.state)) == 0
        )
    return {"steps": jnp.array(steps), "aligned": jnp.array(aligned)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"d": 4 ** np.arange(3, 8) - 1}, {"steps": ["wiring"], "aligned": ["wiring"]}
    result = hj.ensemble.sweep(
        trial, grid, static="d", dims=dims, trials=200 if full else 30, key=key
    )
    return result.assign_coords(wiring=list(IN_DEGREES))


def claims(result: xr.Dataset) -> list[Claim]:
    dense, sparse = result.sel(wiring="dense"), result.sel(wiring="h = 3")
    fit = stats.linregress(np.log(result.d), sparse.steps.mean("trial"))
    aligned = estimate(sparse.aligned.mean("d"), "wilson")
    return [
        judge(
            "Dense rings reach a cycle from any start",
            "surely",
            f"{int(dense.aligned.sum())} of {dense.aligned.size} runs, "
            f"in at most {int(dense.steps.max())} step",
            dense.aligned.all(),
        ),
        judge(
            "Sparse rings reach one in O(log d) steps, at h = 3",
            "with high probability (here: 95%, and a straight line with R² above 0.95)",
            f"fraction {aligned}; {fit.slope:.2f} ± {fit.stderr:.2f} steps for each e-fold of d, "
            f"R² {fit.rvalue**2:.3f}",
            aligned.value > 0.95 and fit.rvalue**2 > 0.95,
        ),
    ]
