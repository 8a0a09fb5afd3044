"""The pattern generator of the gaits walks under 10% noise. At step 8 an input, proportional to
the state of the trot, is given for one step. The gait has switched if the word 40 steps later
is the trot's, in phase with that input."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge
from studies.cycles.gait import GAITS, LEGS, SIZE

TITLE = "Switching a gait"
PULSE, STEPS, IN_DEGREE = 8, 49, 9


def trial(key: jax.Array, strength: jax.Array) -> dict[str, jax.Array]:
    wiring_key, noise_key = jax.random.split(key)
    network = hj.cycles.sparse(wiring_key, [4, 4], SIZE, IN_DEGREE)
    words = ([sign == "+" for sign in GAITS[gait].replace(" ", "")] for gait in ("walk", "trot"))
    walk, trot = (hj.cycles.encode(network, word) for word in words)

    def pulse(step: jax.Array) -> jax.Array:
        return strength * (step == PULSE) * trot

    noisy = hj.cycles.Noisy(0.1)
    result = hj.run(
        network, walk, noisy, steps=STEPS, key=noise_key, input=pulse, observe=network.block_sums
    )
    switched = (hj.cycles.decode(network, result.state) == hj.cycles.decode(network, trot)).all()
    return {"switched": switched, "drive": result.trace[:20, list(LEGS.values())] / SIZE}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"strength": np.arange(0.0, 13, 2)}, {"drive": ["step", "leg"]}
    result = hj.ensemble.sweep(trial, grid, dims=dims, trials=100 if full else 40, key=key)
    return result.assign_coords(leg=list(LEGS), step=np.arange(1, 21))


def claims(result: xr.Dataset) -> list[Claim]:
    weak, strong = (estimate(result.switched.sel(strength=strength)) for strength in (4, 10))
    return [
        judge(
            "An input that outweighs a unit's 9 inputs switches the gait for good, and a weak one "
            "does not",
            "our own (here: under a tenth at strength 4, and over nine tenths at 10)",
            f"{weak} and {strong}",
            weak.high < 0.1 and strong.low > 0.9,
        )
    ]
