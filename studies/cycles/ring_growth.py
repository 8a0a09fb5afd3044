"""Exact counts, and the period of a random word, in `construct`'s networks of up to ten million
units. The constants of that construction are our own. One dense and one sparse network (3 inputs a
unit) of each power of ten also runs for 30 steps after noise of ½ − 1/√ln n."""

import math

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

SIZES = np.logspace(3, 7, 9).round().astype(int)
CHOICES, STEPS = ["random", "prime", "longest"], 30


def recovers(key: jax.Array, n: int, in_degree: int | None) -> bool:
    build_key, word_key, noise_key = jax.random.split(key, 3)
    network = hj.cycles.construct(build_key, n, in_degree=in_degree)
    clean = hj.cycles.encode(network, hj.cycles.random_word(word_key, network))
    noisy = hj.patterns.flip(noise_key, clean, 0.5 - math.log(n) ** -0.5)
    end = hj.run(network, noisy, steps=STEPS).state
    return np.array_equal(end, hj.cycles.advance(network, clean, STEPS))


def run(key: jax.Array, full: bool) -> xr.Dataset:
    count_key, run_key = jax.random.split(key)
    shape = len(CHOICES), len(SIZES), 20 if full else 5
    logs, keys = np.zeros((2, *shape)), jax.random.split(count_key, (*shape, 2))
    for choice, size, trial in np.ndindex(shape):
        build_key, word_key = keys[choice, size, trial]
        network = hj.cycles.construct(build_key, SIZES[size], lengths=CHOICES[choice])
        period = hj.cycles.period(network, hj.cycles.random_word(word_key, network))
        logs[:, choice, size, trial] = [
            math.log(hj.cycles.count_attractors(network.lengths)),
            math.log(period),
        ]
    cases = [(n, in_degree) for n in SIZES[::2].tolist() for in_degree in (None, 3)]
    runs = zip(jax.random.split(run_key, len(cases)), cases, strict=True)
    dims = "lengths", "n", "trial"
    return xr.Dataset(
        {
            "log_count": (dims, logs[0]),
            "log_period": (dims, logs[1]),
            "recovered": ("run", [recovers(key, *case) for key, case in runs]),
            "count_order": ("n", SIZES / np.log(SIZES) ** 2),
            "period_order": ("n", np.sqrt(SIZES) / np.log(SIZES)),
        },
        {"lengths": CHOICES, "n": SIZES},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    def growth(what: str, name: str, order: str) -> Claim:
        ratios = result[f"log_{name}"].sel(lengths="random") / result[f"{name}_order"]
        small, large = (estimate(ratios.sel(n=n)) for n in (10**4, 10**7))
        return judge(
            f"{what} grows as exp(Ω({order})), with random ring lengths",
            "the ratio of its log to that order stays above 0 (here: falls by under 10%)",
            f"{small} at 10⁴ units, {large} at 10⁷",
            large.value > 0.9 * small.value,
        )

    return [
        growth("The number of cycles", "count", "n/ln² n"),
        growth("The period", "period", "√n/ln n"),
        judge(
            "Those networks recover in phase from noise that tends to ½",
            "with high probability",
            f"{int(result.recovered.sum())} of {result.sizes['run']} runs, from 10³ to 10⁷ units",
            result.recovered.all(),
        ),
    ]
