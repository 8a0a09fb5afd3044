"""A bag holds 100 random patterns of 16 units. In half of the bags, one of them is a fixed signal.
A pooling layer with 4 heads learns to tell which, from 32 fresh bags a step. At β near zero the
same layer takes the mean of the bag. Each is tested on 1,000 new bags."""

import jax
import jax.numpy as jnp
import optax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge
from studies.training import train

BAG, WIDTH, STEPS = 100, 16, 600


def trial(key: jax.Array, beta: jax.Array) -> dict[str, jax.Array]:
    signal_key, layer_key, test_key, key = jax.random.split(key, 4)
    signal = hj.patterns.random(signal_key, 1, WIDTH)[0]

    def scores(layer: hj.modern.Pooling, key: jax.Array, count: int) -> tuple[jax.Array, jax.Array]:
        bags = hj.patterns.random(key, count * BAG, WIDTH).reshape(count, BAG, WIDTH)
        bags = bags.at[::2, 0].set(signal)  # the layer cannot see the order
        return jax.vmap(lambda bag: layer(bag, beta=beta)[0, 0])(bags), jnp.arange(count) % 2 == 0

    def loss(layer: hj.modern.Pooling, key: jax.Array) -> jax.Array:
        return optax.sigmoid_binary_cross_entropy(*scores(layer, key, 32)).mean()

    def accuracy(layer: hj.modern.Pooling, count: int) -> jax.Array:
        logits, labels = scores(layer, test_key, count)
        return ((logits > 0) == labels).mean()

    layer = hj.modern.Pooling(4, WIDTH, key=layer_key, output_size=1, use_output_bias=True)
    keys = jax.random.split(key, STEPS)
    layer, course = train(loss, layer, optax.adam(0.01), keys, lambda layer: accuracy(layer, 50))
    return {"accuracy": accuracy(layer, 1000), "course": course.reshape(-1, 30).mean(1)}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.ensemble.sweep(
        trial, {"beta": [1e-9, 0.5]}, dims={"course": ["step"]}, trials=8 if full else 2, key=key
    ).assign_coords(step=range(15, STEPS, 30))


def claims(result: xr.Dataset) -> list[Claim]:
    mean, hopfield = (estimate(accuracy, "wilson") for accuracy in result.accuracy)
    return [
        judge(
            "Hopfield pooling finds one instance among many",
            "(here: accuracy over 0.95, and above the mean's)",
            f"{hopfield}, against {mean}",
            hopfield.value > 0.95 and hopfield.value > mean.value,
        )
    ]
