"""Scores that are no plain matrix product: of partial queries, Manhattan's, and a user's own."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from hopjax.core.backend.accelerators import map_in_batches
from hopjax.core.backend.arithmetic import dots, matmul
from hopjax.modern import distances

_ENTRIES = 2**14  # of the patterns that a user's function meets at once, for each query

Measure = Callable[[Array, Float[Array, "patterns width"], Any], Float[Array, "patterns"]]


def measure_of(score: str, function: Any, centre: Array, is_partial: bool) -> Measure:
    """A function of a query, the patterns and their mask.

    A partial query is zero where it is unknown, and is followed by a 1 for each known entry.
    """

    def measure(row: Array, keys: Array, mask: Any) -> Float[Array, "patterns"]:
        query, known = jnp.split(row, 2) if is_partial else (row, None)
        if score == "distance":
            return distances.accurate(query, keys, centre, mask, known)
        if score == "manhattan":
            return distances.by_entries(lambda gaps: -jnp.abs(gaps), query, keys, known)
        if score == "custom":
            # Masked patterns are zero, where a score such as the cosine has no derivative.
            sound = keys if mask is None else jnp.where(mask[:, None], keys, centre[None])
            return _by_function(function, query, sound, known)
        products = matmul(query, keys.T)
        if score == "dot" or known is None:
            return products
        squares = dots(query, query) * matmul(known, jnp.square(keys).T)
        return products * jax.lax.rsqrt(jnp.where(squares > 0, squares, 1))

    return measure


def _by_function(function: Any, query: Array, keys: Array, known: Array | None) -> Array:
    @jax.checkpoint
    def score(key: Array) -> Array:
        return function(query, key if known is None else key * known)

    return map_in_batches(score, keys, _ENTRIES // len(query))
