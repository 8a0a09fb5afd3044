"""Krotov and Hopfield's classifier with 100 memories, trained by their rule on 4,000 MNIST digits
and tested on 1,000. A memory's likeness is its best correlation with a training digit, weighted
by how much it is used."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, explore, judge, listed

N_TRAIN = 4000
AMENDED = "the digits had 8 × 8 pixels, and memories that looked like noise passed."


def trial(key: jax.Array, power: int, data: tuple, epochs: int) -> dict[str, jax.Array]:
    (pictures, labels), (start_key, key) = data, jax.random.split(key)
    seen, unseen = np.split(pictures, [N_TRAIN])
    model = hj.modern.DenseClassifier(784, 10, 100, power, key=start_key)
    model = model.train(seen, labels[:N_TRAIN], key=key, epochs=epochs)
    shown, sizes = model.memories[:, :784], jnp.abs(model.savings(seen)).max(-1)
    fractions = sizes / (sizes.sum(1, keepdims=True) + 1e-30)
    likeness = (jax.nn.standardize(shown) @ jax.nn.standardize(seen).T).max(1) / 784
    return {
        "accuracy": (model(unseen).argmax(1) == labels[N_TRAIN:]).mean(),
        "likeness": likeness @ fractions.mean(0),
        "contributing": (1 / jnp.square(fractions).sum(1).clip(1 / len(shown))).mean(),
        "memories": shown[jnp.argsort(-fractions.mean(0))[:8]],
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"power": [2, 3, 10, 30]}, {"memories": ["memory", "pixel"]}
    study = partial(trial, data=digits.mnist(), epochs=400 if full else 200)
    return hj.ensemble.sweep(
        study, grid, static="power", dims=dims, trials=4 if full else 2, key=key
    )


def claims(result: xr.Dataset) -> list[Claim]:
    low, high = (result.likeness.isel(power=end) for end in (0, -1))
    many, few = result.contributing.mean("trial").values[[0, -1]]
    return [
        judge(
            "Features turn into prototypes as the power rises",
            "memories come to look like digits, and fewer decide (here: a likeness that passes "
            "0.65 from below 0.5, and a third as many)",
            f"likeness {low.mean():.2f} at power 2, {high.mean():.2f} at 30; {many:.0f} and "
            f"{few:.0f} memories decide",
            low.max() < 0.5 and high.min() > 0.65 and 3 * few < many,
        ),
        explore("Test accuracy at each power", listed(result.accuracy.mean("trial"), ".2f")),
    ]
