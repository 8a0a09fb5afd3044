"""The scores −½‖q − x‖² at the speed of a matrix product, and as accurate as differences.

With both measured from a centre c, the score is q·x − ½ x·x − ½ q·q. That has an error of a last
place of ‖q − c‖², which swamps the score of a pattern much nearer to q than c is. Those scores, and
only those, are computed again from differences.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from hopjax.core.backend.accelerators import cond_on_cpu
from hopjax.core.backend.arithmetic import dots, in_every_batch_element, matmul

_NEAR = 2.0**-8  # of ‖q − c‖². Further patterns lose no more than these bits
_HARMLESS = 1e-4  # an error in β × score, which is the relative error of a weight

Query = Float[Array, "width"]
Keys = Float[Array, "patterns width"]
Scores = Float[Array, "patterns"]


def loses_digits(
    queries: Float[Array, "queries width"], centre: Query, beta: Array
) -> Bool[Array, ""]:
    """Whether `by_product` could change the weights of any of these queries."""
    offsets = queries - centre[None]
    error = jnp.finfo(queries.dtype).eps * dots(offsets, offsets).max() / 2
    return ~in_every_batch_element(beta * error <= _HARMLESS)


def by_product(query: Query, keys: Keys, centre: Query, known: Query | None = None) -> Scores:
    """The scores plus ½‖q − c‖², which no weight depends on. `known` weighs the entries."""
    centred = keys - centre[None]
    squares = dots(centred, centred) if known is None else matmul(known, jnp.square(centred).T)
    return matmul(_seen(query - centre, known), centred.T) - squares / 2


def _seen(entries: Array, known: Array | None) -> Array:
    return entries if known is None else entries * known


def accurate(
    query: Query,
    keys: Keys,
    centre: Query,
    mask: Bool[Array, "patterns"] | None,
    known: Query | None = None,
) -> Scores:
    """The scores themselves. A query that retrieves has one near pattern, which costs little."""
    own = dots(_seen(query - centre, known), query - centre) / 2
    scores = by_product(query, keys, centre, known) - own
    is_near = (scores > -_NEAR * own) & (True if mask is None else mask)
    # One sum says whether there are several near patterns, and if there is one, which.
    count = len(keys)
    places = jnp.arange(count, dtype=jnp.int32)
    tally = jnp.where(is_near, (count + places).astype(float), 0).sum()
    difference = query - keys[(tally.astype(jnp.int32) - count).clip(0, count - 1)]
    is_alone = (tally < 2 * count) & (count < 2**23)  # a float could not tally more
    near_scores = cond_on_cpu(
        in_every_batch_element(is_alone),
        lambda: jnp.full_like(scores, -dots(_seen(difference, known), difference) / 2),
        lambda: by_entries(lambda gaps: -jnp.square(gaps) / 2, query, keys, known),
    )
    return jnp.where(is_near, near_scores, scores)


def by_entries(
    term: Callable[[Scores], Scores], query: Query, keys: Keys, known: Query | None
) -> Scores:
    """Σ term(q − x), an entry at a time, so that no queries × patterns × width array is made."""

    @jax.checkpoint
    def add(scores: Scores, entries: tuple[Array, Array, Any]) -> tuple[Scores, None]:
        own, others, counts = entries
        return scores + _seen(term(own - others), counts), None

    start = jnp.zeros_like(query[0] - keys[:, 0])
    return lax.scan(add, start, (query, keys.T, known), unroll=8)[0]
