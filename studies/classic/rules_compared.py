"""Each rule with its defaults. Random patterns have 100 units; digits are random sets of binarised
8 × 8 pictures. A pattern is recalled if a cue with 5 flipped units (on digits, 6) ends
on it exactly. A basin's radius is as under Basins. The latest patterns are tried, which favours
bounded weights."""

import itertools
from functools import cache

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, estimate, explore, judge

RULES = [
    "hebbian",
    "covariance",
    "clipped",
    "bounded",
    "diluted",
    "storkey",
    "projection",
    "dreaming",
    "unlearning",
    "daydreaming",
    "perceptron",
    "probability_flow",
]
pictures = cache(digits.spins)
COUNTS = {"random": [5, 10, 20, 40, 60, 80], "digits": [3, 6, 12, 20, 30, 45]}


def trial(name: str, data: str, count: int, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    draw_key, rule_key, key = jax.random.split(key, 3)
    if data == "digits":
        stored = jax.random.choice(draw_key, pictures(), (count,), replace=False)
    else:
        stored = hj.patterns.random(draw_key, count, 100)
    options = {"key": rule_key} if name in ("diluted", "unlearning", "daydreaming") else {}
    network = getattr(hj.classic, name)(stored, **options)
    # As a plain matrix, every rule and count shares one compiled measure.
    plain = hj.DenseNetwork(np.asarray(network.raw_matrix(), float), network.bias, network.scale)
    return measure(
        plain, np.asarray(stored)[-1 - np.arange(20) % count], 5 + (data == "digits"), key
    )


@jax.jit
def measure(
    network: hj.Network, tried: jax.Array, flips: int, key: jax.Array
) -> tuple[jax.Array, jax.Array]:
    cue_key, order_key, basin_key = jax.random.split(key, 3)
    ends = hj.recall(network, hj.patterns.flip(cue_key, tried, count=flips), key=order_key).state
    return (ends == tried).all(1).mean(), hj.measure.basin_radius(network, tried, key=basin_key)


def run(key: jax.Array, full: bool) -> xr.Dataset:
    counts = np.array(list(COUNTS.values()))[:, slice(None) if full else [2, 4]]
    keys = jax.random.split(key, 16 if full else 3)
    table = [
        trial(name, data, int(count), key)
        for data, row in zip(COUNTS, counts, strict=True)
        for name, count, key in itertools.product(RULES, row, keys)
    ]
    recalled, radius = np.moveaxis(np.reshape(table, (2, len(RULES), -1, len(keys), 2)), -1, 0)
    dims = "data", "rule", "point", "trial"
    return xr.Dataset(
        {"recalled": (dims, recalled), "radius": (dims, radius)},
        {"data": list(COUNTS), "rule": RULES, "n_stored": (("data", "point"), counts)},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    def at(data: str, count: int) -> xr.DataArray:
        return result.recalled.sel(data=data).swap_dims(point="n_stored").sel(n_stored=count)

    def ranking(shares: xr.DataArray) -> str:
        means = shares.mean("trial")
        return ", ".join(f"{m.rule.item()} {m:.2f}" for m in means.sortby(-means) if m >= 0.05)

    hebb, storkey = (
        estimate(at("random", 20).sel(rule=rule), "wilson") for rule in ("hebbian", "storkey")
    )
    return [
        judge(
            "Storkey's rule holds more than Hebb's",
            "more",
            f"{storkey} against {hebb}, of 20",
            storkey.value > hebb.high,
        ),
        explore("Exact recall of 60 random patterns, where above 0.05", ranking(at("random", 60))),
        explore("Exact recall of 30 digits, where above 0.05", ranking(at("digits", 30))),
    ]
