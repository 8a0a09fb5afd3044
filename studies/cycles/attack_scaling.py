"""Rings of 4 and 6 blocks with 3 inputs a unit, started on a word with 10% noise. Some units of
each block are forced wrong. An attack is tolerated if, from step 10 to 60, no block has more
than twice that many wrong units and 3 more. That allowance is our own. The tolerated count is
the largest at which nine runs in ten pass, on a grid."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, explore, judge, listed

FRACTIONS = np.geomspace(0.002, 0.2, 21)


def trial(key: jax.Array, d: int) -> dict[str, jax.Array]:
    wiring_key, word_key, noise_key, attack_key = jax.random.split(key, 4)
    network = hj.cycles.sparse(wiring_key, (4, 6), d, 3)
    word = hj.cycles.random_word(word_key, network)
    start = hj.patterns.flip(noise_key, hj.cycles.encode(network, word), 0.1)

    def is_tolerated(count: jax.Array) -> jax.Array:
        worst = hj.cycles.ForcedWrong(word, hj.cycles.attacked_units(attack_key, network, count))
        return hj.cycles.is_weak_cycle(
            network, start, word, 2 * count + 3, worst, steps=50, settle=10
        )

    return {"tolerated": jax.vmap(is_tolerated)(np.floor(FRACTIONS * d).astype(int))}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"d": [101, 401, 1601, 6401]}, {"tolerated": ["fraction"]}
    result = hj.ensemble.sweep(
        trial, grid, static="d", dims=dims, trials=100 if full else 20, key=key
    )
    return result.assign_coords(fraction=FRACTIONS)


def most_tolerated(result: xr.Dataset) -> xr.DataArray:
    is_safe = result.tolerated.mean("trial") >= 0.9
    return np.floor(result.d * result.fraction).where(is_safe, 0).max("fraction")


def claims(result: xr.Dataset) -> list[Claim]:
    most, order = most_tolerated(result), np.sqrt(result.d) / np.log(result.d)
    return [
        judge(
            "Of the order of √d / ln d attacked units a block are tolerated, at every size",
            f"{listed(order, '.1f')} at d = {listed(result.d, 'd')} (here: at least as many)",
            listed(most, ".0f"),
            (most >= order).all(),
        ),
        explore("The tolerated fraction of a block", listed(most / result.d, ".2f")),
    ]
