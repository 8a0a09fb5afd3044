"""A Monte Carlo sweep of all cues at once, for accelerators.

Each function takes one order for all the cues, or one for each, and gives their states and caches
after the sweep. A unit that met a bad field becomes `NOT_A_SPIN`.
"""

import math
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, Int8, Num

from hopjax.core.backend.accelerators import TILE, while_with_few_tests
from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.sharding import varying
from hopjax.core.engine.couplings import Caches, Couplings, RecomputedFields, Scalar
from hopjax.core.engine.pairwise_couplings import Flips, PairwiseCouplings
from hopjax.core.inputs.spins import NOT_A_SPIN, spins_from

States = Int8[Array, "cues units"]
Orders = Int[Array, "*cues units"]
Thresholds = Num[Array, "cues units"]

_BLOCK = 512  # units. So many weights of 16 bits still add up exactly in float32
_WINDOWS_IN_A_TILE = 16  # most of a window is looked at in vain, so it is kept smaller


class _Guess(NamedTuple):
    flips: Flips
    changed: Bool[Array, ""]


class _AtTurn(NamedTuple):
    turn: Scalar
    state: Int8[Array, "units"]
    cache: Any


def flip_in_blocks(
    couplings: PairwiseCouplings,
    order: Orders,
    states: States,
    caches: Caches,
    thresholds: Thresholds,
) -> tuple[States, Caches]:
    """For pairwise weights: a block of units at a time, by matrix products."""
    n_units = states.shape[1]
    size = n_units if couplings.is_one_block else min(n_units, _BLOCK)
    batch = states, caches, thresholds
    if order.ndim == 1:
        after, caches = _solve_blocks(couplings, size, order, *batch)
    else:
        if not couplings.is_one_block:  # each cue reads a block of weights of its own
            size = min(size, max(1, TILE // states.size))
        one_each = jax.tree.map(lambda array: array[:, None], batch)
        alone = jax.vmap(partial(_solve_blocks, couplings, size))(order, *one_each)
        after, caches = jax.tree.map(lambda array: array[:, 0], alone)
    for array in jax.tree.leaves(caches):
        if not is_integer(array):
            after = jnp.where(jnp.isfinite(array).all(1, keepdims=True), after, NOT_A_SPIN)
    return after, caches


def _solve_blocks(
    couplings: PairwiseCouplings,
    size: int,
    order: Int[Array, "units"],
    states: States,
    caches: Caches,
    thresholds: Thresholds,
) -> tuple[States, Caches]:
    """Within a block each flip depends only on earlier ones. That triangular system has one
    solution, and iterating finds it in as many rounds as its longest chain of causes."""
    n_units = len(order)
    turns = jnp.arange(n_units + -n_units % size).reshape(-1, size)

    def solve(caches: Caches, turns: Array) -> tuple[Caches, Flips]:
        units = order[jnp.minimum(turns, n_units - 1)]
        spins, limits = states[:, units], thresholds[:, units]
        block = couplings.block(caches, units, spins)

        def flips_under(fields: Array) -> Flips:
            wanted = spins_from(fields >= limits)
            return jnp.where((wanted != spins) & (turns < n_units)[None], wanted, 0)

        def refine(guess: _Guess) -> _Guess:
            flips = flips_under(block.fields_after(guess.flips))
            return _Guess(flips, jnp.any(flips != guess.flips))

        first = flips_under(block.fields)
        start = _Guess(first, first.any())
        solved = while_with_few_tests(lambda guess: guess.changed, refine, start)
        return block.caches_after(solved.flips), solved.flips

    caches, flips = lax.scan(solve, caches, turns)
    in_order = flips.swapaxes(0, 1).reshape(len(states), -1)[:, :n_units]
    return states.at[:, order].add(2 * in_order, unique_indices=True), caches


def flip_in_windows(
    couplings: Couplings, order: Orders, states: States, caches: Caches, thresholds: Thresholds
) -> tuple[States, Caches]:
    """For any couplings: in each round, every cue looks at the next units in its order, and takes
    the first flip among them. `thresholds` may also be those of `UpdateRule.by_turn`."""
    n_units = states.shape[1]
    # A field is taken to cost a pass over the cache, unless that holds the fields themselves.
    cost = sum(array.size for array in jax.tree.leaves(caches))
    cost = len(states) if isinstance(couplings, RecomputedFields) else cost
    width = min(n_units, max(math.isqrt(n_units), TILE // _WINDOWS_IN_A_TILE // max(1, cost)))
    axes = 0 if order.ndim == 2 else None, 0, 0, thresholds.ndim - 2
    sweep = jax.vmap(partial(_flip_one_cue, couplings, width), axes)
    return sweep(order, states, caches, thresholds)


def _flip_one_cue(
    couplings: Couplings,
    width: int,
    order: Int[Array, "units"],
    state: Int8[Array, "units"],
    cache: Any,
    thresholds: Num[Array, "units"] | Num[Array, "2 turns"],
) -> tuple[Int8[Array, "units"], Any]:
    n_units = len(order)
    if_up, if_down = thresholds if thresholds.ndim == 2 else [thresholds[order]] * 2

    def take_next_flip(now: _AtTurn) -> _AtTurn:
        turns = now.turn + jnp.arange(width, dtype=jnp.int32)
        within = jnp.minimum(turns, n_units - 1)
        units = order[within]
        spins = now.state[units]
        fields = jax.vmap(partial(couplings.field, now.cache))(units, spins)
        is_bad = ~jnp.isfinite(fields)
        disagrees = jnp.where(spins > 0, fields < if_up[within], fields >= if_down[within])
        flips = (disagrees | is_bad) & (turns < n_units)

        first = flips.argmax()
        unit, spin = units[first], -spins[first]
        after = now.state.at[unit].set(jnp.where(is_bad[first], NOT_A_SPIN, spin))
        next_turn = jnp.where(is_bad[first], n_units, turns[first] + 1)
        flipped = _AtTurn(next_turn, after, couplings.flip(now.cache, unit, spin, after))
        passed = now._replace(turn=jnp.minimum(now.turn + width, n_units))
        return jax.tree.map(partial(jnp.where, flips[first]), flipped, passed)

    start = varying(_AtTurn(jnp.int32(0), state, cache))
    end = while_with_few_tests(lambda now: now.turn < n_units, take_next_flip, start)
    return end.state, end.cache
