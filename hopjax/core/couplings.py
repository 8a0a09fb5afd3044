"""How the sweep engine reads a network: a cache for each cue, and what a flip does to it.

Fields here are raw: sums over the weights, before the scale and the bias.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Int, Int8, Num

from hopjax.core.arithmetic import is_whole, matmul, row_sums
from hopjax.core.cpu import get

if TYPE_CHECKING:
    from hopjax.core.network import Network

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

    fits_kernel: ClassVar[bool] = (
        False  # whether `field` and `flip` keep to `as_one_kernel`'s rules
    )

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

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        return _add_twice(cache, spin, get(self.outgoing, unit))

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
