"""Our own exploration. A learner watches 12 steps of each of some random words on dense rings of 3,
4 and 5 blocks of 9 units, through noise. It adds s_i(t + 1) s_j(t) to w_ij, and each unit then
keeps its 9 strongest inputs, at weight 1. It is tested on a new word with 10% noise, over 60
steps."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, explore

TEACHER, MOST_WORDS, STEPS = hj.cycles.dense([3, 4, 5], 9), 64, 12


def trial(key: jax.Array, words: int, noise: float) -> dict[str, jax.Array]:
    word_key, noise_key, tie_key, test_key = jax.random.split(key, 4)
    states = hj.cycles.encode(
        TEACHER, hj.patterns.random(word_key, MOST_WORDS + 1, TEACHER.n_blocks)
    )
    orbits = hj.run(TEACHER, states[1:], steps=STEPS + 1, observe=lambda states: states).trace
    seen = hj.patterns.flip(noise_key, orbits, noise) * (jnp.arange(MOST_WORDS) < words)[:, None]
    hebb = jnp.einsum(
        "twi,twj->ij", *(part.astype(float) for part in (seen[1:], seen[:-1])), precision="highest"
    )
    strength = hebb + jax.random.uniform(tie_key, hebb.shape, maxval=0.5)
    kept = jnp.argsort(jnp.argsort(-strength)) < TEACHER.block_size
    cue = hj.patterns.flip(test_key, states[0], 0.1)
    end = hj.run(hj.DenseNetwork(kept), cue, hj.Synchronous(), steps=60).state
    return {
        "right_edges": (kept * TEACHER.matrix()).sum() / kept.sum(),
        "works": (end == states[0]).all(),
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"words": 2 ** np.arange(7), "noise": [0.0, 0.1, 0.2, 0.3, 0.4]}
    return hj.ensemble.sweep(trial, grid, trials=400 if full else 60, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    def row(question: str, name: str) -> Claim:
        points = (1, 0.2), (16, 0.2), (64, 0.4)
        parts = (
            f"{estimate(result[name].sel(words=w, noise=p), 'wilson')} from {w} at noise {p}"
            for w, p in points
        )
        return explore(question, "; ".join(parts))

    return [
        row("The fraction of learnt edges that are right, by words seen", "right_edges"),
        row("The fraction of learners that then hold a new word", "works"),
    ]
