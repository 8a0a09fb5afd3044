"""A pattern generator of our own design: a left and a right ring of 4 blocks of 41 units, with 9
inputs a unit. The first two blocks of each lift a hind and a fore leg. Each gait is a word, and
runs for 1,000 steps with 10% noise at every step."""

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

GAITS = {"walk": "+--- --+-", "trot": "+-+- -+-+", "bound": "+-+- +-+-"}
LEGS = {"left hind": 0, "left fore": 1, "right hind": 4, "right fore": 5}
SIZE = 41


def trial(key: jax.Array, gait: str) -> dict[str, jax.Array]:
    wiring_key, noise_key = jax.random.split(key)
    network, noisy = hj.cycles.sparse(wiring_key, [4, 4], SIZE, 9), hj.cycles.Noisy(0.1)
    word = np.array([sign == "+" for sign in GAITS[gait].replace(" ", "")])
    start = hj.cycles.encode(network, word)
    sums = hj.run(network, start, noisy, steps=12, key=noise_key, observe=network.block_sums).trace
    kept = hj.cycles.is_weak_cycle(
        network, start, word, SIZE // 2, noisy, steps=1000, key=noise_key
    )
    return {"drive": sums[:, list(LEGS.values())] / SIZE, "kept": kept}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"gait": list(GAITS)}, {"drive": ["step", "leg"]}
    result = hj.ensemble.sweep(trial, grid, dims=dims, trials=200 if full else 50, key=key)
    return result.assign_coords(leg=list(LEGS), step=np.arange(1, 13))


def claims(result: xr.Dataset) -> list[Claim]:
    kept = estimate(result.kept.all("gait"))
    return [
        judge(
            "Rings can act as pattern generators: all three gaits keep every leg's phase",
            "proposed (here: in 90% of runs)",
            kept,
            kept.value > 0.9,
        )
    ]
