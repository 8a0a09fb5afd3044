"""The sequential sweep: each unit in turn meets its threshold, seeing all earlier flips.

A CPU goes flip by flip, one cue at a time. An accelerator takes a block of units for all cues
at once. On whole-number weights both equal the one-unit-at-a-time loop bit for bit.
"""

from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, Int8, Num

from hopjax.core.couplings import Caches, Couplings, PairwiseCouplings
from hopjax.core.cpu import as_one_kernel, first_where, get, put
from hopjax.core.dynamics import Flags
from hopjax.core.keys import Keys, has_one_each
from hopjax.core.orders import shuffle_at_once, shuffle_in_turn
from hopjax.core.spins import spins_from
from hopjax.core.update_rule import UpdateRule

States = Int8[Array, "cues units"]
Swept = tuple[States, Caches, Flags]  # the last says which cues moved


class Sweep(eqx.Module):
    """One sweep's settings. `order` is None for a random one."""

    couplings: Couplings
    rule: UpdateRule
    order: Int[Array, "units"] | None
    key: Keys
    streams: Int[Array, "cues"]  # each cue's noise stream under its key
    clamped: Bool[Array, "cues units"] | None

    def __call__(self, states: States, caches: Caches, running: Flags) -> Swept:
        """Sweep the running cues, in the way that suits the back end."""
        scalar = partial(self.flip_by_flip, states, caches, running)
        if not self.couplings.fits_kernel:
            return scalar()
        blocked = partial(self.block_by_block, states, caches, running)
        return lax.platform_dependent(
            cpu=lambda: as_one_kernel(scalar),
            default=blocked if isinstance(self.couplings, PairwiseCouplings) else scalar,
        )

    def flip_by_flip(self, states: States, caches: Caches, running: Flags, first: Any = 0) -> Swept:
        """Scalar loops, which spend nothing on settled cues and little on settled units."""
        n_cues, n_units = states.shape

        def order_for(key: Any) -> Array:
            return shuffle_in_turn(key, n_units) if self.order is None else self.order

        shared_order = None if has_one_each(self.key) else order_for(self.key)

        def next_cue(start: Any) -> Array:
            return first_where(lambda cue: get(running, cue), start, n_cues)

        def sweep_cue(loop: tuple[Array, Swept]) -> tuple[Array, Swept]:
            cue, (states, caches, _) = loop
            key, clamped = (
                None if part is None else get(part, cue) if part.ndim else part
                for part in (self.key, self.clamped)
            )
            state = get(states, cue)
            order = order_for(key) if shared_order is None else shared_order
            thresholds = self.rule.thresholds(state, clamped, key, get(self.streams, cue))
            swept = _flip_in_order(self.couplings, state, get(caches, cue), order, thresholds)
            return next_cue(cue + 1), jax.tree.map(lambda a, row: put(a, cue, row), loop[1], swept)

        start = next_cue(jnp.int32(first)), (states, caches, jnp.zeros_like(running))
        return lax.while_loop(lambda loop: loop[0] < n_cues, sweep_cue, start)[1]

    def block_by_block(self, states: States, caches: Caches, running: Flags) -> Swept:
        """Matrix products, with a few sequential stages for each block of units."""
        couplings, order = self.couplings, self.order
        assert isinstance(couplings, PairwiseCouplings)
        held = ~running[:, None] if self.clamped is None else ~running[:, None] | self.clamped
        thresholds = self.rule.thresholds(states, held, self.key, self.streams)

        def sweep(key: Any, *batch: Array) -> tuple[States, Caches]:
            units = shuffle_at_once(key, states.shape[1]) if order is None else order
            return _flip_in_blocks(couplings, units, *batch)

        batch = states, caches, thresholds
        if order is None and has_one_each(self.key):
            alone = jax.vmap(sweep)(self.key, *(array[:, None] for array in batch))
            after, caches = (array[:, 0] for array in alone)
        else:
            after, caches = sweep(self.key, *batch)
        after = jnp.where(running[:, None], after, states)
        return after, caches, jnp.any(after != states, axis=1)


def _flip_in_order(
    couplings: Couplings,
    state: Int8[Array, "units"],
    cache: Num[Array, "cache"],
    order: Int[Array, "units"],
    thresholds: Num[Array, "units"],
) -> tuple[Int8[Array, "units"], Num[Array, "cache"], Bool[Array, ""]]:
    # A unit is visited once, so its spin is read from `state` and only written to `after`.
    def next_flip(start: Any, cache: Array) -> Array:
        def flips(turn: Array) -> Array:
            unit = get(order, turn)
            spin = get(state, unit)
            return (couplings.field(cache, unit, spin) >= get(thresholds, unit)) != (spin > 0)

        return first_where(flips, start, len(order))

    def flip(loop: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        turn, after, cache = loop
        unit = get(order, turn)
        spin = -get(state, unit)
        after = put(after, unit, spin)
        cache = couplings.flip(cache, unit, spin, after)
        return next_flip(turn + 1, cache), after, cache

    first = next_flip(jnp.int32(0), cache)
    _, after, cache = lax.while_loop(lambda loop: loop[0] < len(order), flip, (first, state, cache))
    return after, cache, first < len(order)


def _flip_in_blocks(
    couplings: PairwiseCouplings,
    order: Int[Array, "units"],
    states: States,
    caches: Caches,
    thresholds: Num[Array, "cues units"],
) -> tuple[States, Caches]:
    """Within a block each flip depends only on earlier ones. That triangular system has one
    solution, and iterating finds it in as many rounds as its longest chain of causes."""
    n_units = len(order)
    size = couplings.block_size(n_units)
    turns = jnp.arange(n_units + -n_units % size).reshape(-1, size)

    def solve(caches: Caches, turns: Array) -> tuple[Caches, Array]:
        units = order[jnp.minimum(turns, n_units - 1)]
        spins, limits = states[:, units], thresholds[:, units]
        block = couplings.block(caches, units, spins)

        def flips_under(fields: Array) -> Array:
            wanted = spins_from(fields >= limits)
            return jnp.where((wanted != spins) & (turns < n_units)[None], wanted, 0)

        def refine(loop: tuple[Array, Array]) -> tuple[Array, Array]:
            flips = flips_under(block.fields + block.from_earlier(loop[0]))
            return flips, jnp.any(flips != loop[0])

        guess = flips_under(block.fields)
        flips, _ = lax.while_loop(lambda loop: loop[1], refine, (guess, jnp.any(guess != 0)))
        return block.after(flips), flips

    caches, flips = lax.scan(solve, caches, turns)
    in_order = flips.swapaxes(0, 1).reshape(len(states), -1)[:, :n_units]
    return states.at[:, order].add(2 * in_order, unique_indices=True), caches
