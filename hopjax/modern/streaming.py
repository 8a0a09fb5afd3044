"""Scoring queries against memories a block at a time, so that the whole matrix is never held.

Blocks are computed again in a gradient, unless there are very few patterns.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from hopjax.core.backend.accelerators import map_in_batches, map_in_tiles, tiled
from hopjax.core.backend.arithmetic import matmul, padded_for_products
from hopjax.core.backend.sharding import varying
from hopjax.modern import distances
from hopjax.modern.separations import Separation, weights

# Where a query needs all its scores, a block is four times smaller than this, to stay in a cache,
# unless that would leave too few queries for a quick product.
_ROW_BLOCK, _FEWEST_QUERIES = 2**23, 16
_QUERY_TILE, _TILE = 1024, 2**19  # for softmax, which can add up memories as they come
_MOST_KEPT = 128  # patterns whose scores a gradient keeps, as they take no more room than a query

Queries = Float[Array, "queries width"]


class Bank(NamedTuple):
    """Memories as they are scored: by query · key; if there is a centre, by −½‖query − key‖²; or
    by any `measure(query, keys, mask)`."""

    keys: Float[Array, "patterns width"]
    values: Float[Array, "patterns outputs"]
    mask: Bool[Array, "patterns"] | None = None
    centre: Float[Array, "width"] | None = None
    measure: Callable[..., Array] | None = None

    def scores(
        self, query: Float[Array, "width"], accurate: bool = True
    ) -> Float[Array, "patterns"]:
        """Distances that need not be `accurate` may all be off by one amount too."""
        if self.measure is not None:
            return self.measure(query, self.keys, self.mask)
        if len(query) == 1:
            query, keys, centre = padded_for_products((query, self.keys, self.centre))
            return self._replace(keys=keys, centre=centre).scores(query, accurate)
        if self.centre is None:
            return matmul(query, self.keys.T)
        if accurate:
            return distances.accurate(query, self.keys, self.centre, self.mask)
        return distances.by_product(query, self.keys, self.centre)


def by_rows(function: Callable[..., Any], queries: Queries, bank: Bank, *rows: Any) -> Any:
    """`function(scores, mask, *row)` for each query, with its row of each of `rows`."""
    mask = jnp.ones(len(bank.keys), bool) if bank.mask is None else bank.mask

    @jax.checkpoint
    def one(row: tuple[Any, ...]) -> Any:
        return function(bank.scores(row[0]), mask, *row[1:])

    most = _ROW_BLOCK // len(bank.keys)
    on_cpu = max(most // 4, min(most, _FEWEST_QUERIES))
    return map_in_tiles(one, (queries, *rows), on_cpu, len(bank.keys))


def read(
    queries: Queries,
    bank: Bank,
    beta: Array,
    separation: Separation = "softmax",
    allowed: Callable[[Any, Array], Bool[Array, "part"]] | None = None,
    dropout: Callable[[Any, Array, Array], Float[Array, "part"]] | None = None,
) -> Float[Array, "queries outputs"]:
    """The weighted sum of the values. `allowed(query, patterns)` masks by their numbers, and
    `dropout(query, patterns, weights)` changes the weights once they sum to one."""
    numbers = jnp.arange(len(queries), dtype=jnp.int32)
    places = jnp.arange(len(bank.keys), dtype=jnp.int32)
    if separation == "softmax":

        def in_tiles(accurate: bool, tile: int) -> Array:
            n_queries = min(len(queries), _QUERY_TILE * math.isqrt(tile // _TILE))
            size = max(1, tile // n_queries)

            def one(row: tuple[Array, Array]) -> Array:
                return _softmax_read(*row, bank, places, beta, allowed, dropout, size, accurate)

            return map_in_batches(one, (queries, numbers), n_queries)

        def softmax_read(accurate: bool) -> Array:
            return tiled(partial(in_tiles, accurate), _TILE, len(queries) * len(places))

        if bank.centre is None:
            return softmax_read(accurate=True)
        needs_care = distances.loses_digits(queries, bank.centre, beta)
        return lax.cond(needs_care, partial(softmax_read, True), partial(softmax_read, False))

    def sparse_read(scores: Array, mask: Array, number: Array) -> Array:
        mask = mask if allowed is None else mask & allowed(number, places)
        shares = weights(separation, scores, mask, beta)
        return matmul(shares if dropout is None else dropout(number, places, shares), bank.values)

    return by_rows(sparse_read, queries, bank, numbers)


def _softmax_read(
    query: Array,
    number: Array,
    bank: Bank,
    places: Array,
    beta: Array,
    allowed: Any,
    dropout: Any,
    size: int,
    accurate: bool,
) -> Float[Array, "outputs"]:
    """Sums of exp β(s − best), rescaled whenever a later chunk holds a better score."""

    def add(sums: tuple[Array, ...], chunk: tuple[Bank, Array]) -> tuple[tuple[Array, ...], None]:
        (best, total, output), (part, places) = sums, chunk
        scores = part._replace(centre=bank.centre, measure=bank.measure).scores(query, accurate)
        mask = part.mask
        if allowed is not None:
            mask = allowed(number, places) & (True if mask is None else mask)
        seen = scores if mask is None else jnp.where(mask, scores, lowest)
        better = lax.stop_gradient(jnp.maximum(best, seen.max()))
        shares = jnp.exp(beta * jnp.where(True if mask is None else mask, scores - better, 0))
        shares = shares if mask is None else jnp.where(mask, shares, 0)
        kept = shares if dropout is None else dropout(number, places, shares)
        fade = jnp.exp(beta * jnp.where(best == lowest, 0, best - better))
        return (
            better,
            fade * total + shares.sum(),
            fade * output + matmul(kept, part.values),
        ), None

    add_chunk = jax.checkpoint(add) if len(places) > _MOST_KEPT else add
    lowest, zero = jnp.finfo(query.dtype).min, jnp.zeros((), query.dtype)
    sums: Any = varying((zero + lowest, zero, jnp.zeros(bank.values.shape[1], query.dtype)))
    n_chunks = len(places) // size if len(places) >= 2 * size else 0
    whole, memories = n_chunks * size, (bank._replace(centre=None, measure=None), places)
    if n_chunks:
        chunks = jax.tree.map(lambda a: a[:whole].reshape(n_chunks, size, *a.shape[1:]), memories)
        sums, _ = lax.scan(add_chunk, sums, chunks)
    if whole < len(places):
        sums, _ = add_chunk(sums, jax.tree.map(lambda array: array[whole:], memories))
    best, total, output = sums
    return output / jnp.where(best == lowest, 1, total)  # zero if every pattern is masked
