"""Dealing rows out like cards, so that a batch sorted by difficulty is shared evenly."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array


def dealt(tree: Any, count: int, together: int = 1) -> Any:
    """Each array's rows as `count` equal shares, one after another.

    A card is so many rows that stay `together`. The last card fills any gap.
    """

    def deal(rows: Array) -> Array:
        if gap := -(len(rows) // together) % count:
            copies = jnp.tile(rows[-together:], (gap, *[1] * (rows.ndim - 1)))
            rows = jnp.concatenate([rows, copies])
        return _transposed(rows, len(rows) // together // count, together)

    return jax.tree.map(lambda array: deal(array) if array.ndim and count > 1 else array, tree)


def undealt(tree: Any, count: int, n_rows: int, together: int = 1) -> Any:
    """The `n_rows` rows that were dealt, in their first order."""

    def collect(array: Array) -> Array:
        return _transposed(array, count, together)[:n_rows] if array.ndim and count > 1 else array

    return jax.tree.map(collect, tree)


def _transposed(rows: Array, n_groups: int, together: int) -> Array:
    groups = rows.reshape(n_groups, len(rows) // together // n_groups, together, *rows.shape[1:])
    return groups.swapaxes(0, 1).reshape(rows.shape)
