"""Krotov and Hopfield's (2016) classifier: a dense memory that completes its label units."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.backend.orders import shuffle
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.inputs.checks import (
    as_count,
    as_numbers,
    as_one_key,
    as_positive,
    as_reals,
    as_scalar,
    require,
)
from hopjax.core.inputs.spins import require_units
from hopjax.core.registry import register

_GOOD_MATCH, _FIRST_MATCH = 0.7, 0.25  # overlaps with the inputs: of a prototype, and at the start
_FIRST_SIZE = 0.3  # of the entries
_LAST_RATE = 0.1  # of the first


@register("dense classifier")
class DenseClassifier(eqx.Module):
    """Each memory ξ holds inputs and labels, from −1 to 1. With all labels off in the state v,

    output_c = tanh Σ_ξ [F(ξ·v + 2 ξ_c) − F(ξ·v)],  F(x) = max(x / T, 0)ⁿ.

    That is the energy that turning label c on would save. Small powers learn features, and large
    ones prototypes. It is an Equinox module, and also trains under optax.

    The model is Krotov and Hopfield's (2016).

    Args:
        n_memories: the number of ξ.
        power: n.
        temperature: T. By default one memory that matches the inputs well decides alone, unless
            the first memories together would then saturate the tanh.
    """

    memories: Float[Array, "memories inputs+classes"]
    n_classes: int = eqx.field(static=True)
    power: int = eqx.field(static=True)
    temperature: float = eqx.field(static=True)
    is_trained: bool = eqx.field(static=True, default=False)

    def __init__(
        self,
        n_inputs: int,
        n_classes: int,
        n_memories: int,
        power: int = 3,
        *,
        key: Array,
        temperature: float | None = None,
    ) -> None:
        self.n_classes = as_count("n_classes", n_classes, 2)
        self.power = as_count("power", power, 2)
        shape = as_count("n_memories", n_memories, 1), as_count("n_inputs", n_inputs, 1) + n_classes
        self.memories = (_FIRST_SIZE * (jax.random.normal(as_one_key(key), shape) - 1)).clip(-1, 1)
        default = max(
            _saving_one(_GOOD_MATCH * n_inputs, 1, power),
            _saving_one(_FIRST_MATCH * n_inputs, _FIRST_SIZE * n_memories, power),
        )
        self.temperature = float(default if temperature is None else temperature)
        as_positive("temperature", self.temperature)
        self.is_trained = False

    def __call__(
        self, inputs: ArrayLike, *, key: Array | None = None
    ) -> Float[Array, "*batch classes"]:
        """An output from −1 to 1 for each class. Inputs run from −1 to 1 too."""
        return jnp.tanh(self.savings(inputs).sum(-2))

    def savings(self, inputs: ArrayLike) -> Float[Array, "*batch memories classes"]:
        """What each memory adds to each class, before the tanh."""
        given = as_reals("inputs", inputs)
        pictures, labels = jnp.split(self.memories, [-self.n_classes], 1)
        require_units("inputs", given.shape, pictures.shape[1])
        rows = given.reshape(-1, given.shape[-1]).astype(labels.dtype)
        off = (matmul(rows, pictures.T) - labels.sum(1)[None])[..., None]
        on, off = (
            jax.nn.relu(x / self.temperature) ** self.power for x in (off + 2 * labels[None], off)
        )
        return (on - off).reshape(given.shape[:-1] + labels.shape)

    def loss(self, inputs: ArrayLike, labels: ArrayLike) -> Float[Array, ""]:
        """The 2n-norm of the errors of all outputs, against +1 for the label and −1 elsewhere."""
        inputs, labels = self._examples(inputs, labels)
        targets = 2 * jax.nn.one_hot(labels, self.n_classes, dtype=self.memories.dtype) - 1
        errors = self(inputs) - targets
        largest = lax.stop_gradient(jnp.abs(errors).max()) + 1e-30  # so that no power overflows
        return largest * (((errors / largest) ** (2 * self.power)).sum() + 1e-30) ** (
            0.5 / self.power
        )

    def train(
        self,
        inputs: ArrayLike,
        labels: ArrayLike,
        *,
        key: Array,
        epochs: int = 100,
        batch_size: int = 100,
        rate: ArrayLike = 0.04,
        momentum: ArrayLike = 0.6,
    ) -> "DenseClassifier":
        """A trained copy, by the paper's rule: each memory's step is scaled so that its largest
        entry is `rate`, and memories are clipped to ±1. The rate falls to a tenth.

        An untrained model first leans each memory to an example, with classes in proportion.
        """
        rows, classes = self._examples(inputs, labels)
        size = min(as_count("batch_size", batch_size, 1), len(rows))
        keys = jax.random.split(as_one_key(key), as_count("epochs", epochs, 1))
        settings = as_positive("rate", rate), as_scalar("momentum", momentum, 0, 1)
        start = self if self.is_trained else _leaning(self, rows, classes)
        return _train(start, rows, classes, keys, size, *settings)

    def _examples(self, inputs: ArrayLike, labels: ArrayLike) -> tuple[Array, Int[Array, "rows"]]:
        rows, classes = as_reals("inputs", inputs), as_numbers("labels", labels)
        require(
            rows.ndim == 2 and classes.shape == rows.shape[:1],
            "Give rows of inputs, and a label for each.",
        )
        require_units("inputs", rows.shape, self.memories.shape[1] - self.n_classes)
        require(jnp.abs(rows) <= 1, "inputs must lie from −1 to 1, as the memories do. Scale them.")
        is_class = classes.dtype.kind in "iu" and (classes >= 0) & (classes < self.n_classes)
        require(is_class, f"labels must be integers from 0 to {self.n_classes - 1}.")
        return rows, jnp.asarray(classes)


def _leaning(model: DenseClassifier, inputs: Array, labels: Int[Array, "rows"]) -> DenseClassifier:
    """At a high power, a class that no memory resembles would never win one."""
    places = (np.arange(len(model.memories)) + 0.5) * len(inputs) / len(model.memories)
    examples = inputs[jnp.argsort(labels)[places.astype(int)]].astype(model.memories.dtype)
    memories = model.memories.at[:, : -model.n_classes].add(_FIRST_SIZE * (examples + 1))
    return with_fields(model, memories=memories.clip(-1, 1), is_trained=True)


def _saving_one(match: float, weight: float, power: int) -> float:
    """The T at which `weight` × F′(match) is one."""
    return match * (weight * power / match) ** (1 / power)


@filter_jit
def _train(
    model: DenseClassifier,
    inputs: Array,
    labels: Int[Array, "rows"],
    keys: Array,
    size: int,
    rate: Array,
    momentum: Array,
) -> DenseClassifier:
    def loss(memories: Array, batch: Array) -> Array:
        return with_fields(model, memories=memories).loss(inputs[batch], labels[batch])

    def epoch(state: tuple[Array, Array], setting: tuple[Array, Array]) -> tuple[Any, None]:
        key, step_size = setting

        def step(state: tuple[Array, Array], batch: Array) -> tuple[Any, None]:
            memories, velocity = state
            velocity = momentum * velocity - jax.grad(loss)(memories, batch)
            largest = jnp.abs(velocity).max(1, keepdims=True)
            memories += step_size * velocity / jnp.where(largest > 0, largest, 1)
            return (memories.clip(-1, 1), velocity), None

        batches = shuffle(key, len(inputs))[: len(inputs) // size * size].reshape(-1, size)
        return lax.scan(step, state, batches)

    rates = rate * _LAST_RATE ** jnp.linspace(0, 1, len(keys))
    (memories, _), _ = lax.scan(
        epoch, (model.memories, jnp.zeros_like(model.memories)), (keys, rates)
    )
    return with_fields(model, memories=memories)
