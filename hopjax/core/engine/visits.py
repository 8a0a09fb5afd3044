"""How a CPU finds the next unit of one cue that flips, and keeps track of the fields.

Where a sweep visits each unit once, its spin is read from the state in which the sweep began.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Int, Int8, Int16, Num

from hopjax.core.backend.arithmetic import is_integer, row_maxima
from hopjax.core.backend.cpu import first_where, get, only_if, put
from hopjax.core.backend.sharding import varying
from hopjax.core.engine.couplings import Couplings, Scalar
from hopjax.core.engine.pairwise_couplings import Columns

Order = Int[Array, "units"]

_REACH = 2**14  # of a margin, and of the changes to it: together they fit in 16 bits
_LOOK_AHEAD = 16  # turns that are tried one by one, before all units are searched at once


class ByFields(NamedTuple):
    """For any couplings: ask for the field of each unit in turn."""

    couplings: Couplings
    order: Order
    state: Int8[Array, "units"]
    thresholds: Num[Array, "units"]

    def begin(self, cache: Any) -> Any:
        """What is kept during the sweep."""
        return cache

    def next_flip(self, start: Any, cache: Any, state: Array) -> Scalar:
        """The first turn from `start` whose unit flips or has a bad field; past the end if none."""

        def flips(turn: Scalar) -> Bool[Array, ""]:
            unit = get(self.order, turn)
            spin = self.spin(unit, state)
            field = self.couplings.field(cache, unit, spin)
            disagrees = (field >= self._threshold(turn, unit, spin)) != (spin > 0)
            return disagrees if is_integer(field) else disagrees | ~jnp.isfinite(field)

        return first_where(flips, start, len(self.order))

    def spin(self, unit: Scalar, state: Array) -> Int8[Array, ""]:
        """That of a unit whose turn has come."""
        return get(self.state, unit)

    def _threshold(self, turn: Scalar, unit: Scalar, spin: Scalar) -> Num[Array, ""]:
        return get(self.thresholds, unit)

    def flip(self, cache: Any, unit: Scalar, spin: Scalar, state: Array) -> Any:
        return self.couplings.flip(cache, unit, spin, state)

    def end(self, cache: Any) -> Any:
        """The cache after the sweep."""
        return cache


class WithReplacement(ByFields):
    """A unit may have flipped earlier in the sweep. `thresholds` are those of `by_turn`."""

    def spin(self, unit: Scalar, state: Array) -> Int8[Array, ""]:
        return get(state, unit)

    def _threshold(self, turn: Scalar, unit: Scalar, spin: Scalar) -> Num[Array, ""]:
        return get(self.thresholds.ravel(), jnp.where(spin > 0, turn, turn + len(self.order)))


class _Margins(NamedTuple):
    fields: Int[Array, "units"]  # when the margins were last measured
    measured: Int16[Array, "units"]
    margins: Int16[Array, "units"]
    drift: Scalar  # the most that any margin has changed since


class ByMargins(NamedTuple):
    """For a matrix of integers: keep half of each field's distance from its threshold, in 16 bits.

    That halves the work of a flip. A margin is negative where its unit would flip. One past
    `_REACH` is cut off there, and all are measured again before any could have changed by so much.
    """

    couplings: Columns
    order: Order
    state: Int8[Array, "units"]
    thresholds: Int[Array, "units"]
    turns_left: Int16[Array, "units"]

    def begin(self, fields: Int[Array, "units"]) -> _Margins:
        margins = self._measure(fields)
        return _Margins(fields, margins, margins, varying(jnp.int32(0)))

    def spin(self, unit: Scalar, state: Array) -> Int8[Array, ""]:
        return get(self.state, unit)

    def next_flip(self, start: Any, now: _Margins, state: Array) -> Scalar:
        n_turns = len(self.order)
        near = jnp.minimum(start + _LOOK_AHEAD, n_turns)
        turn = first_where(lambda turn: get(now.margins, get(self.order, turn)) < 0, start, near)

        def search(zero: Scalar, turn: Scalar) -> Scalar:
            is_ahead = self.turns_left <= (n_turns - turn).astype(jnp.int16)
            flips = now.margins < zero.astype(jnp.int16)
            candidates = jnp.where(is_ahead & flips, self.turns_left, 0)
            return n_turns - row_maxima(candidates).astype(jnp.int32)

        return only_if(turn == near, search, turn)

    def flip(self, now: _Margins, unit: Scalar, spin: Scalar, state: Array) -> _Margins:
        columns = self.couplings
        assert columns.largest is not None and columns.in_bytes is not None
        largest = get(columns.largest, unit)
        has_room = now.drift + largest < _REACH

        def add(matrix: Array) -> Any:
            sign = spin.astype(jnp.int16)
            return lambda zero, margins: margins + sign * get(matrix, unit + zero).astype(jnp.int16)

        def measure_again(zero: Scalar, now: _Margins) -> _Margins:
            fields = columns.flip(self.end(now), unit + zero, spin, state)
            return self._replace(thresholds=self.thresholds + zero.astype(fields.dtype)).begin(
                fields
            )

        margins = only_if(has_room & (largest < 128), add(columns.in_bytes), now.margins)
        margins = only_if(has_room & (largest >= 128), add(columns.outgoing), margins)
        after = now._replace(margins=margins, drift=now.drift + largest)
        return only_if(~has_room, measure_again, after)

    def end(self, now: _Margins) -> Int[Array, "units"]:
        change = now.margins - now.measured
        return now.fields + 2 * change.astype(now.fields.dtype)

    def _measure(self, fields: Int[Array, "units"]) -> Int16[Array, "units"]:
        reach = 2 * _REACH
        limit = np.iinfo(fields.dtype).max - reach
        thresholds = self.thresholds.clip(-limit, limit)
        above = fields.clip(thresholds - reach, thresholds + reach) - thresholds
        sign_bit = jnp.where(self.state > 0, np.int16(0), np.int16(-(2**15)))
        return (above >> 1).astype(jnp.int16) ^ sign_bit


def turns_left(order: Order) -> Int16[Array, "units"]:
    """For each unit, the number of turns from its own to the end of the sweep."""

    def note(turn: Scalar, counts: Array) -> Array:
        return put(counts, get(order, turn), (len(order) - turn).astype(jnp.int16))

    return lax.fori_loop(jnp.int32(0), jnp.int32(len(order)), note, order.astype(jnp.int16))
