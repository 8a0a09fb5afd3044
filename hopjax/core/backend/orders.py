"""Uniformly random update orders: one Fisher–Yates shuffle, computed in two ways.

Unit i in turn takes a place from 0 to i, and whichever unit was there moves to place i.
Both ways give the same order for a key, so results do not depend on the back end.
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, Key, UInt32

from hopjax.core.backend.cpu import as_one_kernel, get, put
from hopjax.core.backend.keys import order_words, step_key
from hopjax.core.backend.sharding import varying


@partial(jax.jit, static_argnums=2)
def sweep_order(key: Any, step: Any, n_units: int) -> Int[Array, "units"]:
    """The order in which `recall` and `run`, given `key`, visit the units in one sweep."""
    key = step_key(key, step)
    return shuffle_at_once(key, n_units)


@partial(jax.jit, static_argnums=1)
def shuffle_rows(key: Key[Array, ""], shape: tuple[int, ...]) -> Int[Array, "*shape"]:
    """An independent permutation along the last axis, for each row."""
    keys = jax.random.split(key, math.prod(shape[:-1]))
    return jax.vmap(partial(shuffle, count=shape[-1]))(keys).reshape(shape)


def shuffle(key: Key[Array, ""], count: int) -> Int[Array, "count"]:
    """A uniform permutation, in the way that suits the back end."""
    return lax.platform_dependent(
        cpu=lambda: as_one_kernel(lambda zero: zero + shuffle_in_turn(key, count)),
        default=lambda: varying(shuffle_at_once(key, count)),
    )


def draws_with_replacement(key: Key[Array, ""], n_units: int) -> Int[Array, "units"]:
    """As many independent, uniform choices of a unit as there are units."""
    return _below(key, jnp.full(n_units, n_units, jnp.uint32))


def _places(key: Key[Array, ""], n_units: int) -> Int[Array, "units"]:
    return _below(key, jnp.arange(1, n_units + 1, dtype=jnp.uint32))


def _below(key: Key[Array, ""], span: UInt32[Array, "units"]) -> Int[Array, "units"]:
    """⌊span × u⌋ for a 64-bit fraction u. This avoids `randint`'s slow divisions."""
    high, low = order_words(key, len(span))
    carried = high * span + lax.mulhi(low, span) < high * span
    return (lax.mulhi(high, span) + carried.astype(jnp.uint32)).astype(jnp.int32)


def shuffle_in_turn(key: Key[Array, ""], n_units: int) -> Int[Array, "units"]:
    """The shuffle as a scalar loop, for a CPU kernel. There it is 30 times faster than a sort."""
    places = _places(key, n_units)

    def insert(unit: Array, order: Array) -> Array:
        place = get(places, unit)
        return put(put(order, unit, get(order, place)), place, unit)

    return lax.fori_loop(jnp.int32(0), jnp.int32(n_units), insert, jnp.zeros_like(places))


def shuffle_at_once(key: Key[Array, ""], n_units: int) -> Int[Array, "units"]:
    """The shuffle in O(log N) array operations, by following where each unit is pushed."""
    places, units = _places(key, n_units), jnp.arange(n_units, dtype=jnp.int32)
    # A unit pushed to place k stays there, unless a later unit draws k and pushes it on.
    pushers = (
        jnp.full_like(units, n_units).at[places].min(jnp.where(places < units, units, n_units))
    )
    ends = jnp.where(pushers < n_units, pushers, units)
    ends = lax.fori_loop(0, n_units.bit_length(), lambda _, ends: ends[ends], ends)
    # Its first push comes from the next unit that draws the same place.
    places, units = lax.sort((places, units), num_keys=2)
    pushed = (jnp.roll(places, -1) == places) & (jnp.roll(units, -1) > units)
    final = jnp.where(pushed, ends[jnp.roll(units, -1)], places)
    return jnp.zeros_like(units).at[final].set(units, unique_indices=True)
