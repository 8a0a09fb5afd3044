"""The Monte Carlo sweep: each unit in turn meets its threshold, seeing all earlier flips.

A CPU goes flip by flip, one cue at a time. An accelerator takes all cues at once, as in
`batched_sweep`. On integer weights both equal the one-unit-at-a-time loop bit for bit.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, Int8

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.cpu import as_one_kernel, first_where, get, put
from hopjax.core.backend.keys import Keys, has_one_each
from hopjax.core.backend.mesh import placed
from hopjax.core.backend.orders import draws_with_replacement, shuffle_at_once, shuffle_in_turn
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.backend.sharding import varying
from hopjax.core.dynamics import Flags
from hopjax.core.engine.batched_sweep import flip_in_blocks, flip_in_windows
from hopjax.core.engine.couplings import Caches, Couplings, Scalar
from hopjax.core.engine.pairwise_couplings import Columns, PairwiseCouplings
from hopjax.core.engine.update_rule import UpdateRule
from hopjax.core.engine.visits import ByFields, ByMargins, WithReplacement, turns_left
from hopjax.core.inputs.spins import NOT_A_SPIN

States = Int8[Array, "cues units"]
Visits = ByFields | ByMargins


class Swept(NamedTuple):
    """The cues after a sweep, or one of them. A unit that met a bad field is `NOT_A_SPIN`."""

    states: States
    caches: Caches
    moved: Flags


class _AtCue(NamedTuple):
    cue: Scalar
    batch: Swept


class _AtTurn(NamedTuple):
    turn: Scalar
    state: Int8[Array, "units"]
    kept: Any
    is_sound: Bool[Array, ""]


def field_dtype(couplings: Couplings, caches: Caches) -> Any:
    """The dtype in which these couplings give a field."""

    def first_field(caches: Caches) -> Array:
        return couplings.field(_row(caches, jnp.int32(0)), jnp.int32(0), jnp.int8(1))

    return jax.eval_shape(first_field, caches).dtype


class Sweep(eqx.Module):
    """One sweep's settings. `order` is None for a random one."""

    couplings: Couplings
    rule: UpdateRule
    order: Int[Array, "units"] | None
    key: Keys
    streams: Int[Array, "cues"]  # each cue's noise stream under its key
    clamped: Bool[Array, "cues units"] | None
    with_replacement: bool = eqx.field(static=True)

    def __call__(self, states: States, caches: Caches, running: Flags) -> Swept:
        """Sweep the running cues, in the way that suits the back end."""
        scalar = partial(self.flip_by_flip, *placed((states, caches, running)))
        return lax.platform_dependent(
            cpu=partial(as_one_kernel, scalar) if self.couplings._fits_kernel() else scalar,
            default=partial(self.all_at_once, states, caches, running),
        )

    def flip_by_flip(self, states: States, caches: Caches, running: Flags, first: Any = 0) -> Swept:
        """Scalar loops, which spend nothing on settled cues and little on settled units."""
        n_cues, n_units = states.shape

        def visits_in_order(key: Any) -> partial[Any]:
            order = self.units_in_turn(key, n_units, shuffle_in_turn)
            if self.with_replacement:
                return partial(WithReplacement, self.couplings, order)
            if isinstance(self.couplings, Columns) and self.couplings.in_bytes is not None:
                return partial(ByMargins, self.couplings, order, turns_left=turns_left(order))
            return partial(ByFields, self.couplings, order)

        has_own_orders = self.order is None and has_one_each(self.key)
        shared_visits = None if has_own_orders else visits_in_order(self.key)

        def next_cue(start: Any) -> Scalar:
            return first_where(lambda cue: get(running, cue), start, n_cues)

        def sweep_cue(now: _AtCue) -> _AtCue:
            key = get(self.key, now.cue) if has_one_each(self.key) else self.key
            visits = shared_visits or visits_in_order(key)
            state, cache, clamped, stream = _row(
                (now.batch.states, now.batch.caches, self.clamped, self.streams), now.cue
            )
            rule = self.rule.of_cue(now.cue)
            if self.with_replacement:
                _, order = visits.args
                thresholds = rule.by_turn(order, clamped, key, stream)
            else:
                thresholds = rule.thresholds(state, clamped, key, stream)
            swept = _flip_in_order(visits(state, thresholds), cache)
            batch = jax.tree.map(lambda array, row: put(array, now.cue, row), now.batch, swept)
            return _AtCue(next_cue(now.cue + 1), batch)

        start = _AtCue(next_cue(jnp.int32(first)), Swept(states, caches, jnp.zeros_like(running)))
        return lax.while_loop(lambda now: now.cue < n_cues, sweep_cue, varying(start)).batch

    def all_at_once(self, states: States, caches: Caches, running: Flags) -> Swept:
        """Array operations across the cues, with few tests."""
        couplings, key = self.couplings, self.key
        held = self.holding(~running, states.shape[1]).clamped
        draw: Any = partial(self.units_in_turn, n_units=states.shape[1], shuffle=shuffle_at_once)
        order = (jax.vmap(draw) if self.order is None and has_one_each(key) else draw)(key)
        if self.with_replacement:
            thresholds = self.rule.by_turn(order, held, key, self.streams)
        else:
            thresholds = self.rule.thresholds(states, held, key, self.streams)
        fits_blocks = isinstance(couplings, PairwiseCouplings) and not self.with_replacement
        sweep: Any = flip_in_blocks if fits_blocks else flip_in_windows
        after, caches = sweep(couplings, order, states, caches, thresholds)
        after = jnp.where(running[:, None], after, states)
        return Swept(after, caches, jnp.any(after != states, axis=1))

    def holding(self, cues: Flags, n_units: int) -> "Sweep":
        """With every unit of these cues clamped."""
        held = jnp.broadcast_to(cues[:, None], (len(cues), n_units))
        return with_fields(self, clamped=held if self.clamped is None else held | self.clamped)

    def units_in_turn(self, key: Any, n_units: int, shuffle: Callable) -> Int[Array, "units"]:
        """The order of this sweep under one key. `shuffle` is the way that suits the back end."""
        if self.order is not None:
            return self.order
        return (draws_with_replacement if self.with_replacement else shuffle)(key, n_units)


def _row(arrays: Any, index: Scalar) -> Any:
    return jax.tree.map(lambda array: get(array, index), arrays)


def _flip_in_order(visits: Visits, cache: Any) -> Swept:
    """One cue's sweep."""
    n_turns, may_fail = len(visits.order), not is_integer(visits.thresholds)

    def flip(now: _AtTurn) -> _AtTurn:
        unit = get(visits.order, now.turn)
        spin, is_sound = -visits.spin(unit, now.state), now.is_sound
        if may_fail:
            is_sound &= jnp.isfinite(visits.couplings.field(now.kept, unit, -spin))
        after = put(now.state, unit, jnp.where(is_sound, spin, NOT_A_SPIN) if may_fail else spin)
        kept = visits.flip(now.kept, unit, spin, after)
        return _AtTurn(visits.next_flip(now.turn + 1, kept, after), after, kept, is_sound)

    kept = visits.begin(cache)
    first = visits.next_flip(jnp.int32(0), kept, visits.state)
    start = _AtTurn(first, visits.state, kept, varying(jnp.array(True)))
    end = lax.while_loop(lambda now: now.turn < n_turns, flip, start)
    return Swept(end.state, visits.end(end.kept), (first < n_turns) & end.is_sound)
