"""Two rings of 8 blocks of an even number d of units, from uniformly random states. A dense block
can then tie. Sparse units have 3 inputs, and cannot."""

import jax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

RULES = {"dense, ties up": (None, "up"), "dense, ties kept": (None, "keep"), "h = 3": (3, "up")}


def trial(key: jax.Array, d: int, rule: str) -> dict[str, jax.Array]:
    (in_degree, tie), (wiring_key, start_key) = RULES[rule], jax.random.split(key)
    network = (
        hj.cycles.sparse(wiring_key, [8, 8], d, in_degree)
        if in_degree
        else hj.cycles.dense([8, 8], d)
    )
    start = hj.patterns.random(start_key, 1, network.n_units)[0]
    end = hj.recall(network, start, hj.Synchronous(tie=tie), max_steps=200)
    word = hj.cycles.decode(network, end.state)
    return {"steps": end.steps, "aligned": hj.cycles.block_distance(network, end.state, word) == 0}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"d": [4, 16, 64, 256], "rule": list(RULES)}
    return hj.ensemble.sweep(trial, grid, static="d", trials=1000 if full else 200, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    dense = result.sel(rule=list(RULES)[:2])
    sparse = estimate(result.aligned.sel(rule="h = 3", d=256))
    return [
        judge(
            "Dense rings reach a word's cycle with even d too",
            "surely, within about a ring's length",
            f"{int(dense.aligned.sum())} of {dense.aligned.size} runs, in at most "
            f"{int(dense.steps.max())} steps",
            dense.aligned.all() and dense.steps.max() <= 8,
        ),
        judge(
            "So do sparse ones, at d = 256",
            "with high probability (here: 95%)",
            sparse,
            sparse.low > 0.95,
        ),
    ]
