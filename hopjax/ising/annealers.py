"""Three ways to cool a batch of restarts, a slice of a run at a time.

Each holds the problem in `unit`s, in which its numbers are integers or lie within float32's range.
"""

from abc import abstractmethod
from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from hopjax.continuous import GradedNetwork
from hopjax.core.backend import cpu
from hopjax.core.backend.orders import shuffle
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.dynamics import Carry
from hopjax.core.engine import lanes
from hopjax.core.engine.colouring import ColourClasses, colour_classes
from hopjax.core.engine.couplings import Couplings, couplings_of
from hopjax.core.engine.raw_fields import Ties
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.sparse import SparseNetwork
from hopjax.core.running.deadline import Deadline
from hopjax.core.updates import Asynchronous
from hopjax.core.updates.spins import Conditions
from hopjax.ising import cores
from hopjax.ising.problems import Ising

States = Any  # a row for each restart: spins, or potentials whose signs are the spins

MOST_NEIGHBOURS = 250  # on average, for lanes. With more, it is cheaper to cache the fields

_QUENCH = 0.02  # the fraction of a run that is at zero temperature
_TABLE_BITS = 8, 12  # the fewest and the most; within them, a table has an entry for each unit
_GOLDEN, _MIXER = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)


class Slice(NamedTuple):
    """Some sweeps of a run. Its progress after a sweep is 1 − `stride` × the sweeps then left."""

    hot: Float[np.ndarray, ""]
    cold: Float[np.ndarray, ""]
    stride: Float[np.ndarray, ""]
    left: Int[np.ndarray, ""]  # before the slice
    length: Int[np.ndarray, ""]
    taken: UInt32[np.ndarray, ""]  # in all runs before the slice, which makes the noise new

    def progress(self, sweep: Array) -> Float[Array, ""]:
        return 1 - self.stride * (self.left - sweep - 1).astype(self.stride.dtype)

    def temperature(self, sweep: Array) -> Float[Array, ""]:
        """It falls by equal factors."""
        cooled = self.progress(sweep) / (1 - _QUENCH)
        return jnp.where(cooled < 1, self.hot * (self.cold / self.hot) ** cooled, 0)


class Annealer(eqx.Module):
    """A way to cool."""

    @abstractmethod
    def cool(self, states: States, restarts: Int[Array, "restarts"], part: Slice) -> States:
        """The states after this slice. `restarts` are their numbers, which follow each other."""


@partial(filter_jit, compiler_options=cpu.WIDEST_VECTORS)
def cool(annealer: Annealer, states: States, restarts: Array, part: Slice) -> States:
    return annealer.cool(states, restarts, part)


class _InLanes(Annealer):
    """Metropolis with the restarts side by side, a colour class after another.

    A visit takes its noise from a random place in one short table. That is many times cheaper than
    independent noise, and finds states as low. It would not do for sampling.
    """

    rows: lanes.Rows  # with the bias in the fields
    classes: ColourClasses
    table: Float[Array, "entries"]  # of the exponential distribution
    seed: UInt32[Array, ""]
    dtype: Any = eqx.field(static=True)  # the narrowest that holds the fields

    def cool(self, states: States, restarts: Array, part: Slice) -> States:
        spins = lanes.filled(states.T)
        (n_units, n_lanes), n_entries = spins.shape, len(self.table)
        window = self.table[
            (restarts[0] + jnp.arange(n_entries + n_lanes, dtype=jnp.int32)) % n_entries
        ]

        def sweep(number: Array, before: Array) -> Array:
            # A spin flips if spin × field is at most its limit.
            limits = window * part.temperature(number) / 2
            is_whole = jnp.issubdtype(self.dtype, jnp.integer)
            if is_whole:
                limits = jnp.minimum(limits.astype(self.dtype), jnp.iinfo(self.dtype).max - 1)
            salt = _mixed(self.seed + part.taken + number.astype(jnp.uint32))

            def thresholds(turn: Any, unit: Array, own: Any) -> Array:
                place = _mixed(salt + unit.astype(jnp.uint32)) % n_entries
                limit = lax.dynamic_slice_in_dim(limits, place, n_lanes)
                return jnp.where(cpu.get(before, unit) > 0, limit + int(is_whole), -limit)

            def by_colours() -> Array:
                each = jax.vmap(thresholds, (None, 0, None))(None, jnp.arange(n_units), None)
                return lanes.flip_by_colours(
                    self.rows, self.classes, before, each.astype(self.rows.totals.dtype)
                )

            return lax.platform_dependent(
                cpu=lambda: lanes.flip_in_lanes(
                    self.rows, self.classes.order, before, thresholds, self.dtype
                ),
                default=by_colours,
            )

        return lax.fori_loop(jnp.int32(0), part.length, sweep, spins).T[: len(states)]


def _mixed(word: UInt32[Array, ""]) -> UInt32[Array, ""]:
    word *= _GOLDEN
    word = (word ^ word >> 15) * _MIXER
    return word ^ word >> 16


class _FlipByFlip(Annealer):
    """Metropolis on cached fields, which cost nothing while few units flip."""

    network: PairwiseNetwork
    couplings: Couplings
    key: Array

    def cool(self, states: States, restarts: Array, part: Slice) -> States:
        dynamics = Asynchronous("sequential", part.temperature, tie="keep", rule="metropolis")
        ties, running = Ties.of(self.network), jnp.ones(len(states), bool)

        def sweep(number: Array, now: tuple[States, Any]) -> tuple[States, Any]:
            key = jax.random.fold_in(self.key, part.taken + number.astype(jnp.uint32))
            conditions = Conditions(ties, number, key, restarts)
            return dynamics._sweep(self.couplings, now[1], conditions)(*now, running)[:2]

        start = states, self.couplings.caches(self.network, states)
        return lax.fori_loop(jnp.int32(0), part.length, sweep, start)[0]


class _Graded(Annealer):
    """Graded units under a rising gain. Their states are in units of the first potentials."""

    network: PairwiseNetwork
    eigenvalues: Float[Array, "2"]

    def cool(self, states: States, restarts: Array, part: Slice) -> States:
        graded, size = GradedNetwork(self.network), cores.START * self.eigenvalues[1]
        dynamics = cores.rising_gain(self.eigenvalues, part.progress)

        def step(number: Array, carry: Carry) -> Carry:
            return dynamics.step(graded, carry, number, None)

        return lax.fori_loop(jnp.int32(0), part.length, step, Carry(size * states)).states / size


class Prepared(NamedTuple):
    """An annealer, the energy that it counts as one, and the dtype of its states."""

    annealer: Annealer
    unit: float
    dtype: Any


def fits_lanes(ising: Ising) -> bool:
    """Whether restarts will lie side by side, so that 64 of them cost no more than one."""
    return ising.weights.nnz <= MOST_NEIGHBOURS * len(ising.bias)


def prepare(ising: Ising, method: str, key: Array, deadline: Deadline) -> Prepared:
    """The annealer of a method that suits this problem."""

    def built(build: filter_jit, *arguments: Any) -> Annealer:
        with deadline.paused():
            program = build.compile(*arguments)
        return program(*arguments)

    if method == "stochastic" and fits_lanes(ising):
        unit, dtype = _lane_units(ising)
        wide, edges = np.int32 if np.dtype(dtype).kind == "i" else np.float32, ising.weights.tocoo()
        network: Any = SparseNetwork(
            edges.row, edges.col, (edges.data / unit).astype(wide), len(ising.bias)
        )
        arguments = network, (ising.bias / unit).astype(wide), colour_classes(network), key
        return Prepared(built(_in_lanes, *arguments, np.dtype(dtype).name), unit, np.int8)
    largest = max(np.abs(ising.weights.data).max(initial=0), np.abs(ising.bias).max())
    unit = 1.0 if 2**-10 < largest < 2**20 else power_above(largest)
    network = (ising if unit == 1 else Ising(ising.weights / unit, ising.bias / unit)).network()
    if method == "graded":
        return Prepared(built(_graded, network), unit, jax.dtypes.canonicalize_dtype(float))
    return Prepared(built(_flip_by_flip, network, key), unit, np.int8)


def power_above(size: float) -> float:
    """A power of two, by which numbers can be divided with no rounding."""
    return 2.0 ** np.frexp(size)[1]


def _lane_units(ising: Ising) -> tuple[float, Any]:
    """Integers as small as they can be made, or else float32."""
    reach = (abs(ising.weights).sum(1) + np.abs(ising.bias)).max()
    fine = power_above(reach) / 2**52
    numbers = np.concatenate([ising.weights.data, ising.bias]) / fine
    if not (numbers % 1).any():
        unit = fine * max(1, np.gcd.reduce(numbers.astype(np.int64)))
        for dtype, most in ((np.int8, 2**7 - 1), (np.int16, 2**15 - 1), (np.int32, 2**29)):
            if reach / unit < most:
                return unit, dtype
    return power_above(reach), np.float32


@filter_jit
def _in_lanes(
    network: SparseNetwork, bias: Array, classes: ColourClasses, key: Array, dtype: str
) -> Annealer:
    rows, (table_key, seed_key) = lanes.Rows(network, classes.order), jax.random.split(key)
    n_entries = 2 ** int(np.clip(network.n_units.bit_length(), *_TABLE_BITS))
    quantiles = (shuffle(table_key, n_entries).astype(jnp.float32) + 0.5) / n_entries
    seed = jax.random.bits(seed_key, (), jnp.uint32)
    biased = with_fields(rows, offsets=bias)
    return _InLanes(biased, classes, -jnp.log(quantiles), seed, np.dtype(dtype))


@filter_jit
def _flip_by_flip(network: PairwiseNetwork, key: Array) -> Annealer:
    return _FlipByFlip(network, couplings_of(network, 1), key)


@filter_jit
def _graded(network: PairwiseNetwork) -> Annealer:
    return _Graded(network, cores.extreme_eigenvalues(network))
