"""Rings of 5, 5 and 10 blocks of d units. A random word's units flip with probability p; it has
recovered if it is exactly on its cycle, in phase, 30 steps later. The tolerance is the p that half
survive."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from scipy import stats

import hopjax as hj
from studies.claims import Claim, estimate, judge

LENGTHS, STEPS = (5, 5, 10), 30  # after which every word is back where it began
IN_DEGREES = {"dense": None, "h = 3": 3, "h = 9": 9}


def trial(key: jax.Array, wiring: str, d: int, p: float) -> dict[str, jax.Array]:
    wiring_key, word_key, noise_key = jax.random.split(key, 3)
    network = hj.cycles.dense(LENGTHS, d)
    if in_degree := IN_DEGREES[wiring]:
        network = hj.cycles.sparse(wiring_key, LENGTHS, d, in_degree)
    clean = hj.cycles.encode(network, hj.cycles.random_word(word_key, network))
    states = jnp.stack([clean, hj.patterns.flip(noise_key, clean, p)])
    first, last = (hj.run(network, states, steps=steps).state for steps in (1, STEPS))
    return {"recovered": (last[1] == clean).all(), "wrong": (first[0] != first[1]).mean()}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid = {"wiring": list(IN_DEGREES), "d": [11, 41, 161, 641], "p": np.arange(26) / 50}
    return hj.ensemble.sweep(trial, grid, static="d", trials=400 if full else 60, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    successes = result.recovered.sel(wiring="dense").sum("trial")
    exact = hj.theory.dense_recovery(result.p.values, result.d.values[:, None], sum(LENGTHS))
    tests = zip(successes.values.flat, exact.flat, strict=True)
    least = min(
        stats.binomtest(k, result.sizes["trial"], probability).pvalue for k, probability in tests
    )
    failures = 1 - result.recovered.sel(wiring="h = 3").mean("trial").values
    tolerances = [np.interp(0.5, np.maximum.accumulate(row), result.p) for row in failures]
    wrong = estimate(result.wrong.sel(wiring="h = 3", d=641, p=0.3), "wilson")
    mapped = hj.theory.majority_map(0.3, 3)
    return [
        judge(
            "Dense rings recover with probability P[Bin(d, p) < d/2] to the power of the blocks",
            "exact (here: no point off at 5%, allowing for their number)",
            f"least p-value {least:.2g} among {exact.size} points",
            least > 0.05 / exact.size,
        ),
        judge(
            "Sparse rings tolerate noise that tends to ½ as d grows, at h = 3",
            "½ − o(1) (here: rising, past 0.4)",
            ", ".join(
                f"{t:.3f} at d = {d}" for t, d in zip(tolerances, result.d.values, strict=True)
            ),
            (np.diff(tolerances) > 0).all() and tolerances[-1] > 0.4,
        ),
        judge(
            "The fraction of wrong units follows the majority map, from 0.3 at h = 3",
            f"{mapped:.3f} (here: within 0.005)",
            wrong,
            abs(wrong.value - mapped) < 0.005,
        ),
    ]
