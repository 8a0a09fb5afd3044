"""Rings of 4 and 6 blocks of d = 101 units, started on a word with 10% noise. Some units of each
block get 6 added in-edges, or are forced wrong. Distances are the worst over steps 10 to 100. The
kinds of attack and the allowance k = ⌊√d⌋ = 10, fixed before measuring, are our own."""

import jax
import jax.numpy as jnp
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, explore, judge

LENGTHS, SIZE, K = (4, 6), 101, 10
ATTACKS = ["h = 3, random", "h = 3, aimed", "h = 3, forced wrong", "dense, forced wrong"]


def trial(key: jax.Array, count: int) -> dict[str, jax.Array]:
    wiring_key, word_key, noise_key, attack_key = jax.random.split(key, 4)
    sparse = hj.cycles.sparse(wiring_key, LENGTHS, SIZE, 3)
    word = hj.cycles.random_word(word_key, sparse)
    start = hj.patterns.flip(noise_key, hj.cycles.encode(sparse, word), 0.1)
    worst = hj.cycles.ForcedWrong(word, hj.cycles.attacked_units(attack_key, sparse, count))
    cases = [
        (hj.cycles.attack(attack_key, sparse, count, kind), None) for kind in ("random", "aimed")
    ]
    cases += [(sparse, worst), (hj.cycles.dense(LENGTHS, SIZE), worst)]
    distances = jnp.array(
        [hj.cycles.distance_over_time(n, start, word, d, steps=100)[10:].max() for n, d in cases]
    )
    return {"distance": distances, "readable": distances < SIZE / 2}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"count": [2, 5, 8, 11, 15, 20, 30, 45, 55] if full else [2, 8, 11, 20, 45, 55]}
    dims = {"distance": ["attack"], "readable": ["attack"]}
    result = hj.ensemble.sweep(
        trial, grid, static="count", dims=dims, trials=400 if full else 60, key=key
    )
    return result.assign_coords(attack=ATTACKS)


def claims(result: xr.Dataset) -> list[Claim]:
    weak = estimate((result.distance.sel(count=2) <= K).all("attack"))
    safe = result.readable.mean("trial") > 0.5
    limits = "; ".join(
        f"{name}: {result['count'].values[safe.sel(attack=name)].max(initial=0)}"
        for name in ATTACKS
    )
    return [
        judge(
            "With √d / ln d ≈ 2 attacked units a block, the state stays on a (k, d)-weak cycle",
            "with high probability (here: 90%, under all four attacks)",
            weak,
            weak.value > 0.9,
        ),
        explore(
            "The most attacked units tried that leave the word readable in half the runs", limits
        ),
    ]
