"""Sums over the edges into each unit, which come out the same on every run.

An accelerator adds the terms of a scatter in whatever order they arrive. Floats would then differ
from run to run, so there they are added as integers, for which order does not matter.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, Num

from hopjax.core.backend.accelerators import tiled
from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.cpu import as_one_kernel, get, put
from hopjax.core.backend.sharding import varying

_CPU_TILE = 2**17  # terms that stay in a cache
_MOST_STATES = 32  # side by side; more would only crowd the cache


def sparse_product(
    targets: Int[Array, "edges"],
    sources: Int[Array, "edges"],
    weights: Num[Array, "edges"],
    states: Num[Array, "states units"],
) -> Num[Array, "states units"]:
    """Σ weight × state[source] over the edges into each unit.

    The states lie side by side in memory, so that an edge is looked up once for many of them.
    """

    def in_tiles(tile: int) -> Array:
        width = max(_MOST_STATES, tile // max(1, len(weights)))
        n_groups = -(-len(states) // width)
        width = -(-len(states) // n_groups)
        # A gradient passes over every unit for each chunk, so no chunk is shorter than that.
        product = partial(_side_by_side, (targets, sources, weights), max(tile // width, n_units))
        groups = jnp.pad(states, ((0, n_groups * width - len(states)), (0, 0)))
        fields = lax.map(product, groups.reshape(n_groups, width, n_units))
        return fields.reshape(-1, n_units)[: len(states)]

    def alone(state: Array) -> Array:
        return segment_sum(weights * state[sources].astype(weights.dtype), targets, n_units)

    n_units = states.shape[1]
    if len(states) <= 1:
        return jax.vmap(alone)(states)
    return tiled(in_tiles, _CPU_TILE, len(states) * len(weights))


def _side_by_side(edges: tuple[Array, ...], chunk: int, states: Array) -> Array:
    by_unit, n_chunks = states.T, len(edges[0]) // chunk

    def add(totals: Array, edges: Any) -> tuple[Array, None]:
        targets, sources, weights = edges
        terms = weights[:, None] * by_unit[sources].astype(weights.dtype)
        return _add_segments(totals, terms, targets), None

    totals = varying(jnp.zeros(by_unit.shape, edges[2].dtype))
    if n_chunks:
        chunks = [array[: n_chunks * chunk].reshape(n_chunks, chunk) for array in edges]
        totals, _ = lax.scan(add, totals, chunks)
    totals, _ = add(totals, [array[n_chunks * chunk :] for array in edges])
    return totals.T


def segment_sum(
    terms: Num[Array, "edges *rest"], segments: Int[Array, "edges"], count: int
) -> Num[Array, "count *rest"]:
    """The sum of the terms in each of `count` segments."""
    return _add_segments(jnp.zeros((count, *terms.shape[1:]), terms.dtype), terms, segments)


def segment_starts(segments: Int[Array, "edges"], count: int) -> Int[Array, "count+1"]:
    """Where each segment begins once they are in order, and where the last ends."""
    lengths = jnp.bincount(segments, length=count)
    return jnp.cumulative_sum(lengths, dtype=jnp.int32, include_initial=True)


def in_order_of(segments: Int[Array, "edges"], starts: Array) -> Int[Array, "edges"]:
    """A stable `argsort`. A CPU counts instead, which is 30 times as fast as XLA's sort."""

    def place(edge: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        ends, order = state
        segment = get(segments, edge)
        end = get(ends, segment)
        return put(ends, segment, end + 1), put(order, end, edge)

    def by_counting(zero: Array) -> Array:
        return lax.fori_loop(zero, len(segments), place, varying((starts, 0 * segments)))[1]

    return lax.platform_dependent(
        cpu=lambda: as_one_kernel(by_counting),
        default=lambda: varying(jnp.argsort(segments, stable=True).astype(jnp.int32)),
    )


def _add_segments(totals: Array, terms: Array, segments: Array) -> Array:
    def in_turn() -> Array:
        return totals.at[segments].add(terms, wrap_negative_indices=False)

    if is_integer(terms):
        return in_turn()
    return lax.platform_dependent(
        cpu=in_turn, default=lambda: totals + sum_in_fixed_point(terms, segments, len(totals))
    )


def _scattered(terms: Array, segments: Array, count: int) -> Array:
    return jax.ops.segment_sum(terms, segments, count)


@partial(jax.custom_jvp, nondiff_argnums=(2,))
@partial(jax.jit, static_argnums=2)
def sum_in_fixed_point(
    terms: Float[Array, "edges *rest"], segments: Int[Array, "edges"], count: int
) -> Float[Array, "count *rest"]:
    """Each term becomes two integers, in units set by its segment's largest term and its length."""
    real, integer = terms.dtype, jnp.dtype(f"int{8 * terms.dtype.itemsize}")
    lengths = _scattered(jnp.ones(len(segments), integer), segments, count)
    spare_bits = (lax.clz(lengths) - 2).reshape(-1, *[1] * (terms.ndim - 1))
    room = (jnp.ones_like(spare_bits) << spare_bits).astype(real)
    largest = jax.ops.segment_max(jnp.abs(terms), segments, count).clip(0)
    _, exponent = jnp.frexp(largest)

    scaled = jnp.ldexp(terms, -exponent[segments]) * room[segments]
    high = jnp.round(scaled)
    low = jnp.round((scaled - high) * room[segments])
    high, low = (_scattered(part.astype(integer), segments, count) for part in (high, low))
    total = jnp.ldexp((high.astype(real) + low.astype(real) / room) / room, exponent)
    is_bad = _scattered((~jnp.isfinite(terms)).astype(integer), segments, count) > 0
    return jnp.where(is_bad, jnp.nan, total)


@sum_in_fixed_point.defjvp
def _sum_of_tangents(count: int, primals: Any, tangents: Any) -> tuple[Array, Array]:
    terms, segments = primals
    return sum_in_fixed_point(terms, segments, count), _scattered(tangents[0], segments, count)
