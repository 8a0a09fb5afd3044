"""Capacity is the number of random patterns at which half of them are held, by interpolation on a
grid. For ±1 units, held means that no unit wants to flip. For softmax, patterns have norm √N, β is
1, and held means that one update moves a pattern by under a tenth of its norm."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge

POWERS = {"power 2": 2, "power 3": 3, "power 4": 4}
SIZES = {
    "power 2": [64, 128, 256, 512],
    "power 3": [32, 64, 128, 256],
    "power 4": [24, 40, 64, 100],
    "exponential": [8, 11, 14, 17],
    "softmax": [8, 11, 14, 17],
}


def formula(model: str, n_units: np.ndarray) -> np.ndarray:
    if model in POWERS:
        return hj.theory.dense_capacity(n_units, POWERS[model])
    if model == "exponential":
        return hj.theory.exponential_capacity(n_units)
    return hj.theory.softmax_capacity(n_units, np.sqrt(n_units / (n_units - 1)), failure=0.5)


def share_held(model: str, n_units: int, n_patterns: int, key: jax.Array) -> jax.Array:
    if model == "softmax":
        x = jax.random.ball(key, n_units, shape=(n_patterns,))
        x *= n_units**0.5 / jnp.linalg.norm(x, axis=1, keepdims=True)
        moves = hj.modern.Memory(x, 1).retrieve(x[:32]) - x[:32]
        return (jnp.linalg.norm(moves, axis=1) < 0.1 * n_units**0.5).mean()
    x = hj.patterns.random(key, n_patterns, n_units)
    network = (
        hj.modern.DenseMemory(x, POWERS[model])
        if model in POWERS
        else hj.modern.ExponentialMemory(x)
    )
    return (x[:32] * network.fields(x[:32]) >= 0).all(1).mean()


def capacities(model: str, n_units: int, keys: jax.Array) -> np.ndarray:
    """One estimate for each row of keys. The count grows until the half is passed."""
    count = max(2, int(formula(model, n_units) * (1 if model in POWERS else 4)))
    counts, shares = [1], [np.ones(len(keys))]
    while shares[-1].max() >= 0.5:
        held = jax.lax.map(jax.vmap(partial(share_held, model, n_units, count)), keys)
        counts, shares = [*counts, count], [*shares, np.asarray(held).mean(1)]
        count = int(np.ceil(count * (1.4 if model in POWERS else 2.5)))
    falling = np.minimum.accumulate(shares).T
    return np.exp([np.interp(-0.5, -row, np.log(counts)) for row in falling])


def run(key: jax.Array, full: bool) -> xr.Dataset:
    keys = jax.random.split(key, (8 if full else 3, 4))
    sizes = np.array(list(SIZES.values()))[:, : 4 if full else 3]
    pairs = list(zip(SIZES, sizes, strict=True))
    measured = [[capacities(model, int(n), keys) for n in row] for model, row in pairs]
    return xr.Dataset(
        {
            "capacity": (("model", "size", "trial"), measured),
            "formula": (("model", "size"), [formula(*pair) for pair in pairs]),
        },
        {"model": list(SIZES), "n_units": (("model", "size"), sizes)},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    rows = []
    for model in SIZES:
        runs = result.sel(model=model)
        n, capacity = runs.n_units.values, runs.capacity.mean("trial").values
        if model in POWERS:
            slope = np.polyfit(np.log(n), np.log(capacity * np.log(n)), 1)[0]
            wanted = POWERS[model] - 1
            published = f"exponent {wanted}, with the logarithm (here: within 0.3)"
            rows.append(
                judge(
                    f"Capacity at {model} grows as a power of N",
                    published,
                    f"{slope:.2f}",
                    abs(slope - wanted) <= 0.3,
                )
            )
        else:
            bits = np.polyfit(n, np.log2(capacity), 1)[0]
            published = "at least the theorem's number (here also: half a bit for each unit)"
            holds = bits >= 0.5 and (capacity >= runs.formula.values).all()
            rows.append(
                judge(
                    f"Capacity of the {model} model grows exponentially",
                    published,
                    f"{bits:.2f} bits for each unit",
                    holds,
                )
            )
    return rows
