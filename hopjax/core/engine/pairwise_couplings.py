"""The couplings of pairwise networks, which can also be read a block of units at a time.

Fields here are raw: sums over the weights, before the scale and the bias.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int, Int8, Num

from hopjax.core.backend.arithmetic import is_integer, matmul, row_maxima, row_sums, signs_times
from hopjax.core.backend.cpu import get
from hopjax.core.engine.couplings import Caches, Couplings
from hopjax.core.network import Network

_UNITS_FOR_MARGINS = range(512, 2**15)

# One entry for each cue and unit of a block: the new spin where the unit flips, else 0.
Flips = Int8[Array, "cues block"]


class Block(NamedTuple):
    """Some units, in update order, across a batch of cues."""

    fields: Num[Array, "cues block"]
    fields_after: Callable[[Flips], Num[Array, "cues block"]]  # the flips before each unit's turn
    caches_after: Callable[[Flips], Caches]


class PairwiseCouplings(Couplings):
    """Couplings that an accelerator reads a block at a time."""

    # Whether any block costs as much as one of all the units.
    is_one_block: ClassVar[bool] = False

    @abstractmethod
    def block(
        self, caches: Caches, units: Int[Array, "block"], spins: Int8[Array, "cues block"]
    ) -> Block:
        """The view of `units`, whose states are `spins`."""


class Columns(PairwiseCouplings):
    """A full matrix. A visit is one look-up, and a flip adds a column to the cached fields."""

    outgoing: Num[Array, "source target"]
    # For `visits.ByMargins`. A flip waits on memory, so small integers are read as bytes.
    in_bytes: Int8[Array, "source target"] | None = None
    largest: Int[Array, "source"] | None = None  # size in each column, up to 2¹⁵

    def __init__(self, outgoing: Num[Array, "source target"]) -> None:
        self.outgoing = outgoing
        if is_integer(outgoing) and len(outgoing) in _UNITS_FOR_MARGINS:
            self.in_bytes = outgoing.astype(jnp.int8)
            sizes = row_maxima(jnp.maximum(outgoing, ~outgoing))  # one less for negative weights
            self.largest = jnp.minimum(sizes.astype(int), 2**15).astype(jnp.int32) + 1

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        return _add_twice(cache, spin, get(self.outgoing, unit))

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        outgoing = self.outgoing[units]
        within = jnp.triu(outgoing[:, units], 1)
        fields = caches[:, units]
        return Block(
            fields,
            lambda flips: fields + 2 * signs_times(flips, within),
            lambda flips: caches + 2 * signs_times(flips, outgoing),
        )


class Overlaps(PairwiseCouplings):
    """Weights G Fᵀ less a diagonal. The cache is state × F, so no N × N matrix is needed."""

    factors: Num[Array, "units rank"]
    diagonal: Num[Array, "units"]
    outputs: Num[Array, "units rank"] | None = None  # G, if it is not F

    def _outputs(self) -> Num[Array, "units rank"]:
        return self.factors if self.outputs is None else self.outputs

    def caches(self, network: Network, states: Array) -> Caches:
        overlaps = matmul(states, self.factors, bound=network.n_units)
        narrow = is_integer(overlaps) and network.n_units < 2**15
        return overlaps.astype(jnp.int16) if narrow else overlaps

    def field(self, cache: Array, unit: Array, spin: Array) -> Array:
        wide = self.diagonal.dtype
        total = row_sums(get(self._outputs(), unit).astype(wide) * cache.astype(wide))
        return total - get(self.diagonal, unit) * spin.astype(wide)

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        return _add_twice(cache, spin, get(self.factors, unit))

    def _pair_sums(self, network: Network, caches: Caches, states: Array) -> Array:
        if self.outputs is not None:
            return super()._pair_sums(network, caches, states)
        return jnp.square(caches.astype(float)).sum(1) - self.diagonal.astype(float).sum()

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        rows, (n_units, rank) = self.factors[units], self.factors.shape
        outputs = self._outputs()[units]
        within = jnp.triu(matmul(rows, outputs.T, bound=rank), 1)
        own = self.diagonal[units][None] * spins.astype(self.diagonal.dtype)
        fields = signs_times(outputs, caches.T, bound=n_units * rank).T - own
        return Block(
            fields,
            lambda flips: fields + 2 * signs_times(flips, within, bound=len(units) * rank),
            lambda flips: caches + 2 * matmul(flips, rows, bound=len(units)).astype(caches.dtype),
        )


def _add_twice(cache: Array, spin: Array, row: Array) -> Array:
    return cache + 2 * spin.astype(cache.dtype) * row.astype(cache.dtype)
