"""One ring of 8 blocks of 61 units, after 30% noise. Periods are checked apart: rings of 4, 6 and 9
blocks of 3 units are walked on their explicit matrix, from random words."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

WORD, SIZE, STEPS = np.array([1, 1, 1, -1, 1, -1, -1, -1]), 61, 12


def run(key: jax.Array, full: bool) -> xr.Dataset:
    wiring_key, damage_key, noise_key, word_key = jax.random.split(key, 4)
    dense, sparse = hj.cycles.dense([8], SIZE), hj.cycles.sparse(wiring_key, [8], SIZE, 3)
    start = hj.patterns.flip(damage_key, hj.cycles.encode(dense, WORD), 0.3)
    cases = {
        "dense": (dense, None),
        "3 inputs a unit": (sparse, None),
        "3 inputs, and 5% noise at every step": (sparse, hj.cycles.Noisy(0.05)),
    }
    traces = [
        hj.run(network, start, dynamics, steps=STEPS, key=noise_key, observe=lambda s: s).trace
        for network, dynamics in cases.values()
    ]
    rings = hj.cycles.dense([4, 6, 9], 3)
    words = np.asarray(hj.patterns.random(word_key, 5000 if full else 500, rings.n_blocks))
    explicit = hj.DenseNetwork(rings.matrix())
    walked = hj.recall(explicit, hj.cycles.encode(rings, words), hj.Synchronous()).period
    return xr.Dataset(
        {
            "state": (("case", "step", "unit"), [np.vstack([start, trace]) for trace in traces]),
            "walked": ("word", np.asarray(walked)),
            "lcm": ("word", [hj.cycles.period(rings, word) for word in words]),
        },
        {"case": list(cases)},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    agree, words = int((result.walked == result.lcm).sum()), result.sizes["word"]
    seen = ", ".join(map(str, np.unique(result.walked)))
    return [
        judge(
            "The period is the lcm of the least periods of the rings' words",
            "always",
            f"{agree} of {words} words, with periods {seen}",
            agree == words,
        )
    ]
