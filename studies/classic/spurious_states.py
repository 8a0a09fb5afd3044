"""Hebbian networks of 500 units, each from 100 random starts. An end is near a pattern, or is a
mixture, at an overlap of 0.9 or more. The negative of each pattern and one mixture of three are
also tested, with ties kept. Distinct ends are counted up to sign, which bounds the minima from
below."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

N_UNITS = 500
AMENDED = "the last claim was judged by the size of basins, and not by a count."


def trial(key: jax.Array, n_patterns: int) -> dict[str, jax.Array]:
    pattern_key, start_key, key = jax.random.split(key, 3)
    x, keep = hj.patterns.random(pattern_key, n_patterns, N_UNITS), hj.Asynchronous(tie="keep")
    network = hj.classic.hebbian(x)
    stable, negated = (hj.measure.stability(network, s, keep) for s in (x, -x))
    ends = hj.recall(network, hj.patterns.random(start_key, 100, N_UNITS), key=key)
    is_repeat = jnp.tril(abs(hj.overlap(ends.state, ends.state)) == 1, -1).any(1)
    is_unrelated = hj.measure.classify(ends.state, x).kind == hj.measure.End.UNRELATED.value
    return {
        "minima": (ends.converged & is_unrelated & ~is_repeat).sum(),
        "share": hj.measure.end_shares(network, x, key=key, starts=100).share,
        "mirrored": (stable == negated).all()
        & (hj.energy(network, x) == hj.energy(network, -x)).all(),
        "mixture_stable": hj.measure.stability(network, jnp.sign(x[0] - x[1] + x[2]), keep)[0],
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    counts = np.array([3, 5, 10, 15, 25, 35, 50, 70] if full else [3, 15, 70])
    return hj.ensemble.sweep(
        trial,
        {"n_patterns": counts},
        static="n_patterns",
        dims={"share": ["end"]},
        trials=60 if full else 10,
        key=key,
    ).assign_coords(end=list(map(str, hj.measure.End)), load=("n_patterns", counts / N_UNITS))


def claims(result: xr.Dataset) -> list[Claim]:
    few, many = (estimate(result.minima.isel(n_patterns=i)) for i in (0, -1))
    stable = estimate(result.mixture_stable.isel(n_patterns=0), "wilson")
    reached = estimate(result.share.sel(end="mixture").isel(n_patterns=0), "wilson")
    mirrored = int(result.mirrored.sum())
    return [
        judge(
            "The negative of a stable pattern is stable, at equal energy",
            "always",
            f"{mirrored} of {result.mirrored.size} networks",
            mirrored == result.mirrored.size,
        ),
        judge(
            "Odd mixtures are stable at low load",
            "(here: over 0.9 of them, with 3 patterns)",
            f"{stable}; they take {reached} of random starts",
            stable.value > 0.9,
        ),
        judge(
            "Unrelated minima multiply near capacity",
            "their number grows (here: tenfold, and past the patterns' own)",
            f"distinct ones from 100 starts: {few} at load 0.006, {many} at 0.14",
            many.low > max(10 * few.high, result.n_patterns.max()),
        ),
    ]
