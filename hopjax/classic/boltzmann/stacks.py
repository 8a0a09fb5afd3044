"""Restricted machines trained one layer after another."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.classic.boltzmann.judging import Training
from hopjax.classic.boltzmann.learning import train
from hopjax.classic.boltzmann.machines import (
    RestrictedMachine,
    as_visible,
    sample,
)
from hopjax.core.inputs.checks import as_one_key, require
from hopjax.core.inputs.spins import as_patterns, spins_from, widened


def train_stack(
    data: ArrayLike, hidden_sizes: Sequence[int], *, key: Array, **options: Any
) -> list[Training]:
    """Restricted machines, each trained on samples of the hidden units of the one below (Hinton,
    Osindero and Teh 2006). `options` are those of `train`.

    Args:
        data: rows of visible units.
        hidden_sizes: the units of each hidden layer, from the lowest up.
    """
    rows, stack = as_patterns(data), []
    require(len(hidden_sizes) > 0, "Give the size of at least one hidden layer.")
    for layer, size in enumerate(hidden_sizes):
        first, second, third = jax.random.split(jax.random.fold_in(as_one_key(key), layer), 3)
        stack.append(
            train(RestrictedMachine.random(first, rows.shape[1], size), rows, key=second, **options)
        )
        machine = stack[-1].machine
        rows = machine.split(sample(machine, len(rows), key=third, steps=1, given=rows))[1]
    return stack


def features(
    stack: Sequence[Training | RestrictedMachine], data: ArrayLike
) -> Float[Array, "*batch top"]:
    """The top layer's means, from passing each layer's means upward."""
    machines = _machines(stack)
    means = as_visible(machines[0], data, "data").astype(float)
    for machine in machines:
        means = jnp.tanh(machine.hidden_fields(means))
    return means


def sample_stack(
    stack: Sequence[Training | RestrictedMachine], n_samples: int, *, key: Array, steps: int = 1000
) -> Int[Array, "samples visible"]:
    """Samples of the deep belief network: the top machine runs for `steps` sweeps, and each one
    below draws its visible units once, given its hidden ones."""
    *lower, top = _machines(stack)
    top_key, *keys = jax.random.split(as_one_key(key), len(stack))
    states = top.split(sample(top, n_samples, key=top_key, steps=steps))[0]
    for machine, own_key in zip(lower[::-1], keys, strict=True):
        fields = machine.visible_fields(states)
        states = widened(
            spins_from(2 * fields > jax.random.logistic(own_key, fields.shape, fields.dtype))
        )
    return states


def _machines(stack: Sequence[Training | RestrictedMachine]) -> list[RestrictedMachine]:
    require(len(stack) > 0, "The stack is empty. Give at least one restricted machine.")
    return [layer.machine if isinstance(layer, Training) else layer for layer in stack]
