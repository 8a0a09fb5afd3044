"""Krotov and Hopfield's classifier: 60 memories over 64 pixels and 10 label units, with entries
from −1 to 1. A label's output is the energy that turning it on saves, under a rectified power.
Memories are trained by Adam on 1,400 digits with a cross-entropy loss (our choice), and tested on
the other 397. A memory's likeness is its best correlation with a training digit, weighted by its
use."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, estimate, explore, judge
from studies.training import train

N_MEMORIES, N_TRAIN = 60, 1400


def terms(memories: jax.Array, pictures: jax.Array, power: jax.Array) -> jax.Array:
    """What each memory adds to each label's saving, with the other labels off."""
    weights = jnp.tanh(memories)
    off = (pictures @ weights[:, :64].T - weights[:, 64:].sum(1))[..., None]
    on = off + 2 * weights[:, 64:]
    return (jax.nn.relu(on / 45) + 1e-6) ** power - (jax.nn.relu(off / 45) + 1e-6) ** power


def logits(memories: jax.Array, pictures: jax.Array, power: jax.Array) -> jax.Array:
    savings = terms(memories, pictures, power).sum(-2)
    return 5 * savings / (jnp.abs(savings).max(-1, keepdims=True) + 1e-30)


def trial(key: jax.Array, power: jax.Array, steps: int) -> dict[str, jax.Array]:
    grey, labels = map(jnp.asarray, digits.load())
    pictures, (start_key, key) = grey / 8 - 1, jax.random.split(key)

    def loss(memories: jax.Array, key: jax.Array) -> jax.Array:
        batch = jax.random.randint(key, (100,), 0, N_TRAIN)
        scores = logits(memories, pictures[batch], power)
        return optax.softmax_cross_entropy_with_integer_labels(scores, labels[batch]).mean()

    start = 0.3 * jax.random.normal(start_key, (N_MEMORIES, 74)) - 0.3
    memories, _ = train(loss, start, optax.adam(0.02), jax.random.split(key, steps))
    shown, seen = jnp.tanh(memories[:, :64]), pictures[:N_TRAIN]
    sizes = jnp.abs(terms(memories, seen, power)).max(-1)
    shares = sizes / (sizes.sum(1, keepdims=True) + 1e-30)
    likeness = jnp.corrcoef(shown, seen)[:N_MEMORIES, N_MEMORIES:].max(1)
    return {
        "accuracy": (
            logits(memories, pictures[N_TRAIN:], power).argmax(1) == labels[N_TRAIN:]
        ).mean(),
        "likeness": likeness @ shares.mean(0),
        "contributing": (1 / jnp.square(shares).sum(1).clip(1 / N_MEMORIES)).mean(),
        "memories": shown[jnp.argsort(-shares.mean(0))[:10]],
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.ensemble.sweep(
        partial(trial, steps=3000 if full else 500),
        {"power": np.array([2.0, 3, 6, 12, 20])},
        dims={"memories": ["memory", "pixel"]},
        trials=5,
        key=key,
    )


def claims(result: xr.Dataset) -> list[Claim]:
    low, high = (estimate(result.likeness.isel(power=end)) for end in (0, -1))
    many, few = result.contributing.mean("trial").values[[0, -1]]
    accuracy = result.accuracy.mean("trial")
    return [
        judge(
            "Features turn into prototypes as the power rises",
            "memories come to look like digits, and fewer decide",
            f"likeness {low} at power 2, {high} at 20; {many:.1f} and {few:.1f} memories decide",
            high.low > low.high and few < many,
        ),
        explore("Test accuracy over these powers", f"{accuracy.min():.3f} to {accuracy.max():.3f}"),
    ]
