"""How the sweep engine reads a network: a cache for each cue, and what a flip does to it.

Fields here are raw: sums over the weights, before the scale and the bias.
"""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, Int8, Num

from hopjax.core.arithmetic import is_whole, matmul, row_maxima, row_sums
from hopjax.core.cpu import get

if TYPE_CHECKING:
    from hopjax.core.network import Network

_CORE_CACHE = 2**19  # bytes

# One entry for each cue and unit of a block: the new spin where the unit flips, else 0.
Flips = Int8[Array, "cues block"]
Caches = Num[Array, "cues cache"]


class Block(NamedTuple):
    """Some units, in update order, across a batch of cues."""

    fields: Num[Array, "cues block"]
    from_earlier: Callable[[Flips], Num[Array, "cues block"]]  # field changes within the block
    after: Callable[[Flips], Caches]


class Couplings(eqx.Module):
    """Reads one unit of one cue at a time. By default the cache holds every unit's field."""

    # Whether `field` and `flip` keep to `as_one_kernel`'s rules.
    fits_kernel: ClassVar[bool] = False

    def caches(self, network: "Network", states: Int8[Array, "cues units"]) -> Caches:
        """The cache of each state, computed afresh."""
        return network.raw_fields(states)

    def field(
        self, cache: Num[Array, "cache"], unit: Int[Array, ""], spin: Int8[Array, ""]
    ) -> Num[Array, ""]:
        """The field on `unit`, whose state is `spin`."""
        return get(cache, unit)

    @abstractmethod
    def flip(
        self,
        cache: Num[Array, "cache"],
        unit: Int[Array, ""],
        spin: Int8[Array, ""],
        state: Int8[Array, "units"],
    ) -> Num[Array, "cache"]:
        """The cache once `unit` has flipped to `spin`, giving `state`."""


class RecomputedFields(Couplings):
    """The path for any network: compute all fields again after each flip."""

    network: "Network"

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        # Adding 0 × cache keeps a NaN in sight until the driver looks.
        return self.network.raw_fields(state[None])[0] + 0 * cache


class PairwiseCouplings(Couplings):
    """Couplings that can also be read a block at a time."""

    fits_kernel: ClassVar[bool] = True

    def block_size(self, n_units: int) -> int:
        """How many units `block` should be given at once."""
        return min(n_units, 128)

    @abstractmethod
    def block(
        self, caches: Caches, units: Int[Array, "block"], spins: Int8[Array, "cues block"]
    ) -> Block:
        """The view of `units`, whose states are `spins`."""


class Columns(PairwiseCouplings):
    """A full matrix. A visit is one look-up, and a flip adds a column to the cached fields."""

    outgoing: Num[Array, "source target"]
    # A flip waits on memory. So a column of small whole numbers is read from a copy in bytes.
    in_bytes: Int8[Array, "source target"] | None = None
    fits_bytes: Bool[Array, "source"] | None = None

    def __init__(self, outgoing: Num[Array, "source target"]) -> None:
        self.outgoing = outgoing
        if is_whole(outgoing) and outgoing.itemsize > 1 and outgoing.nbytes > _CORE_CACHE:
            self.in_bytes = outgoing.astype(jnp.int8)
            self.fits_bytes = row_maxima(jnp.maximum(outgoing, ~outgoing)) < 128

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        def add(matrix: Array, zero: Any, cache: Array) -> Array:
            # The loop's counter keeps XLA from reading the column before the loop.
            return _add_twice(cache, spin, get(matrix, unit + zero))

        if self.in_bytes is None or self.fits_bytes is None:
            return add(self.outgoing, 0, cache)
        # Loops of one turn or none, since a `cond` would copy the cache.
        fits = get(self.fits_bytes, unit).astype(jnp.int32)
        cache = lax.fori_loop(jnp.int32(0), fits, partial(add, self.in_bytes), cache)
        return lax.fori_loop(jnp.int32(0), 1 - fits, partial(add, self.outgoing), cache)

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        outgoing = self.outgoing[units]
        within = jnp.triu(outgoing[:, units], 1)
        return Block(
            caches[:, units],
            lambda flips: 2 * matmul(flips, within),
            lambda flips: caches + 2 * matmul(flips, outgoing),
        )


class Overlaps(PairwiseCouplings):
    """Weights F Fᵀ less their diagonal. The cache is state × F, so no N × N matrix is needed."""

    factors: Num[Array, "units rank"]
    diagonal: Num[Array, "units"]

    def caches(self, network: "Network", states: Array) -> Caches:
        overlaps = matmul(states, self.factors, bound=network.n_units)
        narrow = is_whole(overlaps) and network.n_units < 2**15
        return overlaps.astype(jnp.int16) if narrow else overlaps

    def field(self, cache: Array, unit: Array, spin: Array) -> Array:
        wide = self.diagonal.dtype
        total = row_sums(get(self.factors, unit).astype(wide) * cache.astype(wide))
        return total - get(self.diagonal, unit) * spin.astype(wide)

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        return _add_twice(cache, spin, get(self.factors, unit))

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        rows, (n_units, rank) = self.factors[units], self.factors.shape
        within = jnp.triu(matmul(rows, rows.T, bound=rank), 1)
        own = self.diagonal[units][None] * spins.astype(self.diagonal.dtype)
        return Block(
            matmul(caches, rows.T, bound=n_units * rank) - own,
            lambda flips: 2 * matmul(flips, within, bound=len(units) * rank),
            lambda flips: caches + 2 * matmul(flips, rows, bound=len(units)).astype(caches.dtype),
        )


def _add_twice(cache: Array, spin: Array, row: Array) -> Array:
    return cache + 2 * spin.astype(cache.dtype) * row.astype(cache.dtype)
