"""Random pairs with two sides of equal size, recalled from the left; a pair is retrieved at an
overlap of 0.8. Then the first digits of each class, paired with random 64-unit codes for their
labels, and recalled from either side with 5% noise; and by the pseudo-inverse rule with none.
The loads that retrieve half are extrapolated in a straight line in 1/√N."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, estimate, explore, judge, listed

TITLE = "Bidirectional memory"


def random_pairs(key: jax.Array, side: int, load: float) -> dict[str, jax.Array]:
    pairs = hj.patterns.random(key, round(load * side), 2 * side)
    memory = hj.classic.BidirectionalMemory(pairs[:, :side], pairs[:, side:])
    ends = memory.recall(pairs[:16, :side]).state
    return {"retrieved": (jnp.diag(hj.overlap(ends, pairs[:16])) >= 0.8).mean()}


def labelled(key: jax.Array, n_pairs: int) -> dict[str, jax.Array]:
    code_key, noise_key = jax.random.split(key)
    pictures, codes = digits.spins()[:n_pairs], hj.patterns.random(code_key, n_pairs, 64)
    memory = hj.classic.BidirectionalMemory(pictures, codes)
    left, right = memory.split(hj.patterns.flip(noise_key, memory.patterns, 0.05))
    forward, backward = memory.recall(left).state, memory.recall(right=right).state
    exact = [(ends == memory.patterns).all(1).mean() for ends in (forward, backward)]
    shown = jnp.stack([left, forward[:, 64:], right, backward[:, :64]])[:, :2]
    projection = hj.classic.BidirectionalProjection(pictures, codes)
    results = projection.recall(pictures), projection.recall(right=codes)
    held = [(result.state == memory.patterns).all(1).mean() for result in results]
    return {"exact": jnp.stack(exact), "projected": jnp.stack(held), "pictures": shown}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    first, second = jax.random.split(key)
    grid = {"side": [500, 2000], "load": [0.15, 0.2, 0.22, 0.24, 0.26, 0.28, 0.32]}
    options = {"trials": 20 if full else 6}
    capacity = hj.ensemble.sweep(random_pairs, grid, static=list(grid), key=first, **options)
    dims = {"exact": ["cue"], "projected": ["cue"], "pictures": ["stage", "example", "pixel"]}
    pairs = hj.ensemble.sweep(
        labelled, {"n_pairs": [2, 3, 4, 6, 10]}, static="n_pairs", dims=dims, key=second, **options
    )
    return xr.merge([capacity, pairs], combine_attrs="drop").assign_coords(cue=["digit", "label"])


def claims(result: xr.Dataset) -> list[Claim]:
    two, ten = (
        [estimate(side, "wilson") for side in result.exact.sel(n_pairs=n).transpose("cue", ...)]
        for n in (2, 10)
    )
    shares = result.retrieved.mean("trial")
    halves = [np.interp(-0.5, -np.minimum.accumulate(row.values), row["load"]) for row in shares]
    infinite, theory = 2 * halves[1] - halves[0], hj.theory.bidirectional_critical_load()
    projected = result.projected.sel(n_pairs=10).mean("trial")
    return [
        judge(
            "Pairs are recalled from either side",
            "(here: over 0.9 of two digits and their labels)",
            f"{two[0]} from the digit, {two[1]} from the label",
            min(side.value for side in two) > 0.9,
        ),
        explore("The same with all ten digits, which overlap", f"{ten[0]} and {ten[1]}"),
        judge(
            "The pseudo-inverse rule holds all ten with their labels",
            "always",
            listed(projected),
            (projected == 1).all(),
        ),
        judge(
            "With equal sides, the capacity is about 0.2 pairs for each unit of a side",
            f"{theory:.4f} (here: within 0.025)",
            f"{infinite:.2f}, from {listed(halves)} at 500 and 2,000 units",
            abs(infinite - theory) < 0.025,
        ),
    ]
