"""A classifier with tanh layers of 100 and 50 units learns from a few labelled digits, by 300 steps
of Adam, and is tested on the last 397. Its layers start at random, or as a stack of restricted
machines trained on the first 1,400 digits without their labels."""

import jax
import jax.numpy as jnp
import optax
import xarray as xr

import hopjax as hj
from studies import digits
from studies.claims import Claim, estimate, explore, judge
from studies.training import train

TITLE = "Pre-training"
LABELLED = [20, 50, 150, 500, 1400]


def trial(key: jax.Array, epochs: int) -> dict[str, jax.Array]:
    pictures, labels = jnp.asarray(digits.spins()), jnp.asarray(digits.load()[1])
    stack_key, start_key, choice_key, key = jax.random.split(key, 4)
    order = jax.random.permutation(choice_key, 1400)
    stack = hj.classic.boltzmann.train_stack(
        pictures[:1400], [100, 50], key=stack_key, epochs=epochs
    )
    learned = [(t.machine.weights, t.machine.bias[t.machine.n_visible :]) for t in stack]
    fresh = [
        (jax.random.normal(k, w.shape) / len(w) ** 0.5, 0 * b)
        for k, (w, b) in zip(jax.random.split(start_key), learned, strict=True)
    ]

    def logits(layers: list, rows: jax.Array) -> jax.Array:
        for weights, bias in layers[:-1]:
            rows = jnp.tanh(rows @ weights + bias)
        return rows @ layers[-1][0] + layers[-1][1]

    def accuracy(layers: list, count: jax.Array) -> jax.Array:
        def loss(layers: list, key: jax.Array) -> jax.Array:
            batch = order[jax.random.randint(key, (64,), 0, count)]
            return optax.softmax_cross_entropy_with_integer_labels(
                logits(layers, pictures[batch]), labels[batch]
            ).mean()

        start = [*layers, (jnp.zeros((50, 10)), jnp.zeros(10))]
        layers, _ = train(loss, start, optax.adam(0.003), jax.random.split(key, 300))
        return (logits(layers, pictures[1400:]).argmax(1) == labels[1400:]).mean()

    curve = jax.vmap(accuracy, (None, 0))
    return {
        "accuracy": jnp.stack([curve(layers, jnp.array(LABELLED)) for layers in (fresh, learned)])
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return (
        hj.ensemble.sweep(
            trial,
            {"epochs": [100 if full else 20]},
            static="epochs",
            dims={"accuracy": ["start", "labelled"]},
            trials=16,
            key=key,
        )
        .squeeze("epochs")
        .assign_coords(start=["random", "pre-trained"], labelled=LABELLED)
    )


def claims(result: xr.Dataset) -> list[Claim]:
    gain = result.accuracy.sel(start="pre-trained") - result.accuracy.sel(start="random")
    few, every = (estimate(100 * gain.sel(labelled=count)) for count in (50, 1400))
    return [
        judge(
            "Restricted machines trained layer by layer give a classifier a better start",
            "a gain (here: with 50 labels)",
            f"{few} points of accuracy",
            few.low > 0,
        ),
        explore("The gain with all 1,400 labels", f"{every} points"),
    ]
