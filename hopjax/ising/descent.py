"""Descent to a state that no flip of one spin, or of two, improves. It runs on a CPU, in float64.

With costs c_i = 2 s_i h_i, flipping a pair costs c_i + c_j − 4 w_ij s_i s_j. So a pair can gain
only along an edge, and only if one of its costs is below 2 |w_ij|.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Int8

from hopjax.core.backend.cpu import as_one_kernel, first_where, get, put
from hopjax.core.backend.pytrees import filter_jit
from hopjax.ising.problems import Ising

_ROUNDING = 2.0**-47  # of the largest possible field. A smaller gain may be none


class Minima(NamedTuple):
    """Local minima, with the cost of flipping each spin."""

    spins: Int8[np.ndarray, "restarts units"]
    energies: Float[np.ndarray, "restarts"]
    costs: Float[np.ndarray, "restarts units"]


class _Landscape(NamedTuple):
    starts: Int[Array, "units+1"]
    neighbours: Int[Array, "edges"]
    weights: Float[Array, "edges"]
    promising: Float[Array, "units"]  # the cost below which a unit is worth a look
    least_gain: Float[Array, "units"]


class _Point(NamedTuple):
    spins: Float[Array, "units"]
    fields: Float[Array, "units"]
    has_moved: Bool[Array, ""]


class _Partner(NamedTuple):
    cost: Float[Array, ""]
    unit: Int[Array, ""]


class Descent:
    """Compiled for batches of one size. Any thread may call it."""

    def __init__(self, ising: Ising, n_restarts: int, compiling: Any) -> None:
        """`compiling` gives a context in which to compile."""
        matrix, sizes = ising.weights, abs(ising.weights)
        arrays: Any = (
            matrix.indptr.astype(np.int32),
            np.pad(matrix.indices, (0, 1)).astype(np.int32),  # an empty array cannot be indexed
            np.pad(matrix.data, (0, 1)),
            2 * sizes.max(1).toarray(),
            _ROUNDING * (sizes.sum(1) + np.abs(ising.bias)),
        )
        self.ising, example = ising, np.zeros((n_restarts, len(ising.bias)))
        with jax.enable_x64():
            self._landscape = jax.device_put(
                _Landscape(*arrays), jax.local_devices(backend="cpu")[0]
            )
            with compiling():
                self._descend = _descend_each.compile(self._landscape, example, example)

    def __call__(self, states: np.ndarray) -> Minima:
        """From the signs of these states."""
        ising, spins = self.ising, np.where(states > 0, 1.0, -1.0)
        fields = (ising.weights @ spins.T).T + ising.bias
        spins, fields = map(np.asarray, self._descend(self._landscape, spins, fields))
        energies = ising.offset - np.einsum("ru,ru->r", spins, fields + ising.bias) / 2
        return Minima(spins.astype(np.int8), energies, 2 * spins * fields)


@filter_jit
def _descend_each(landscape: _Landscape, spins: Array, fields: Array) -> tuple[Array, Array]:
    def descend(row: Array, batch: tuple[Array, Array]) -> tuple[Array, Array]:
        start = _Point(get(batch[0], row), get(batch[1], row), jnp.array(True))
        end = lax.while_loop(lambda now: now.has_moved, lambda now: _pass(landscape, now), start)
        return put(batch[0], row, end.spins), put(batch[1], row, end.fields)

    return as_one_kernel(
        lambda zero: lax.fori_loop(zero, jnp.int32(len(spins)), descend, (spins, fields))
    )


def _pass(landscape: _Landscape, start: _Point) -> _Point:
    """Each unit in turn flips if that gains, or else with its best partner if that does."""
    n_units = len(start.spins)

    def next_unit(first: Array, now: _Point) -> Array:
        return first_where(
            lambda unit: _cost(now, unit) < get(landscape.promising, unit), first, n_units
        )

    def visit(state: tuple[Array, _Point]) -> tuple[Array, _Point]:
        unit, now = state
        cost, enough = _cost(now, unit), -get(landscape.least_gain, unit)
        partner = _best_partner(landscape, now, unit, ~(cost < enough))
        has_partner = cost + partner.cost < enough - get(landscape.least_gain, partner.unit)
        n_flips = jnp.where(has_partner, 2, (cost < enough).astype(jnp.int32))

        def flip(turn: Array, now: _Point) -> _Point:
            return _flipped(landscape, now, jnp.where(turn == 0, unit, partner.unit))

        now = lax.fori_loop(jnp.int32(0), n_flips, flip, now)
        return next_unit(unit + 1, now), now

    first = next_unit(jnp.int32(0), start), start._replace(has_moved=jnp.array(False))
    return lax.while_loop(lambda state: state[0] < n_units, visit, first)[1]


def _cost(now: _Point, unit: Array) -> Array:
    return 2 * get(now.spins, unit) * get(now.fields, unit)


def _best_partner(landscape: _Landscape, now: _Point, unit: Array, is_needed: Array) -> _Partner:
    """The neighbour that is cheapest to flip once `unit` has."""
    pull = 2 * get(now.spins, unit)

    def compare(edge: Array, best: _Partner) -> _Partner:
        other = get(landscape.neighbours, edge)
        field = get(now.fields, other) - pull * get(landscape.weights, edge)
        cost = 2 * get(now.spins, other) * field
        return _Partner(jnp.minimum(cost, best.cost), jnp.where(cost < best.cost, other, best.unit))

    first, last = get(landscape.starts, unit), get(landscape.starts, unit + 1)
    none = _Partner(jnp.float64(jnp.inf), unit)
    return lax.fori_loop(first, jnp.where(is_needed, last, first), compare, none)


def _flipped(landscape: _Landscape, now: _Point, unit: Array) -> _Point:
    spins = put(now.spins, unit, -get(now.spins, unit))
    change = 2 * get(spins, unit)

    def add(edge: Array, fields: Array) -> Array:
        other = get(landscape.neighbours, edge)
        return put(fields, other, get(fields, other) + change * get(landscape.weights, edge))

    edges = get(landscape.starts, unit), get(landscape.starts, unit + 1)
    return _Point(spins, lax.fori_loop(*edges, add, now.fields), jnp.array(True))
