"""Rings of blocks, in which each block feeds the next. Each step turns every ring by one block."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, Int8, Num

from hopjax.core.backend.arithmetic import matmul, row_sums
from hopjax.core.backend.cpu import get, put
from hopjax.core.engine.couplings import Caches, Couplings
from hopjax.core.engine.orbits import Orbits
from hopjax.core.engine.pairwise_couplings import Block, PairwiseCouplings
from hopjax.core.inputs.checks import as_count, as_one_key, require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import spins_from
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.sparse import SparseNetwork
from hopjax.core.registry import register
from hopjax.core.updates import Synchronous
from hopjax.cycles.layout import Lengths, as_lengths, rotate, short_periods
from hopjax.cycles.packed import vote_repeatedly

States = Int8[Array, "cues units"]

_MOST_PACKED_VOTES = 31  # their count is unrolled, and more would be slow to compile


class BlockCycleNetwork(PairwiseNetwork):
    """Units run ring by ring and block by block. Block k feeds block k + 1 of its ring."""

    lengths: Lengths = eqx.field(static=True)
    block_size: int | tuple[int, ...] = eqx.field(static=True)  # one for all, or one for each

    @property
    def n_blocks(self) -> int:
        """The length of a word."""
        return sum(self.lengths)

    @property
    def n_units(self) -> int:
        return (
            self.n_blocks * self.block_size
            if isinstance(self.block_size, int)
            else sum(self.block_size)
        )

    @property
    def block_sizes(self) -> Int[np.ndarray, "blocks"]:
        """The units in each block."""
        return np.broadcast_to(np.array(self.block_size, np.int32), self.n_blocks)

    @property
    def block_starts(self) -> Int[np.ndarray, "blocks"]:
        """The first unit of each block."""
        return np.cumsum(self.block_sizes, dtype=np.int32) - self.block_sizes

    @property
    def bias(self) -> Float[Array, "units"]:
        return jnp.zeros(self.n_units, float)

    @property
    def scale(self) -> Float[Array, ""]:
        return jnp.ones((), float)

    def default_dynamics(self) -> Synchronous:
        return Synchronous()

    def block_sums(self, states: Num[Array, "*batch units"]) -> Int[Array, "*batch blocks"]:
        """The sum of each block's units."""
        if isinstance(self.block_size, int):
            return row_sums(
                states.reshape(*states.shape[:-1], -1, self.block_size).astype(jnp.int32)
            )
        totals = jnp.cumulative_sum(states, axis=-1, dtype=jnp.int32, include_initial=True)
        return totals[..., self.block_starts + self.block_sizes] - totals[..., self.block_starts]

    def by_unit(self, values: Num[Array, "*batch blocks"]) -> Num[Array, "*batch units"]:
        """Each block's value, for each of its units."""
        counts = self.block_size if isinstance(self.block_size, int) else self.block_sizes
        return jnp.repeat(values, counts, -1)

    def previous_blocks(self) -> Int[Array, "blocks"]:
        """The block that feeds each."""
        return rotate(self.lengths, jnp.arange(self.n_blocks, dtype=jnp.int32), 1)


@register("dense rings")
class DenseRings(BlockCycleNetwork):
    """See `dense`."""

    @property
    def in_degree(self) -> int:
        """The inputs of each unit; with unequal blocks, the most."""
        return int(np.max(self.block_size))

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Int[Array, "*batch units"]:
        return self.by_unit(rotate(self.lengths, self.block_sums(states), 1))

    def is_symmetric(self) -> bool:
        return set(self.lengths) == {2}

    def orbits(self) -> Orbits:
        """The fast path of synchronous updates."""
        return _DenseOrbits(self)

    def couplings(self, n_cues: int) -> Couplings:
        blocks = self.by_unit(jnp.arange(self.n_blocks, dtype=jnp.int32))
        return _BlockSums(blocks, self.previous_blocks()[blocks])


@register("sparse rings")
class SparseRings(BlockCycleNetwork):
    """See `sparse`. Unit i listens to the units `inputs[:, i]`."""

    inputs: Int[Array, "in_degree units"]

    @property
    def in_degree(self) -> int:
        """The inputs of each unit."""
        return self.inputs.shape[-2]

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Int[Array, "*batch units"]:
        def add(fields: Array, sources: Array) -> tuple[Array, None]:
            votes = states.at[..., sources].get(mode="promise_in_bounds")
            return fields + votes.astype(jnp.int32), None

        return lax.scan(add, jnp.zeros_like(states, jnp.int32), self.inputs, unroll=3)[0]

    def is_symmetric(self) -> Any:
        return set(self.lengths) == {2} and self._edges().is_symmetric()

    def orbits(self) -> Orbits:
        """The fast path of synchronous updates."""
        return _SparseOrbits(self)

    def couplings(self, n_cues: int) -> Couplings:
        return self._edges().couplings(n_cues)

    def _edges(self) -> SparseNetwork:
        targets = jnp.tile(jnp.arange(self.n_units, dtype=jnp.int32), self.in_degree)
        return SparseNetwork(targets, self.inputs.ravel(), jnp.ones_like(targets), self.n_units)


class _RingOrbits(Orbits):
    """A state whose blocks are all uniform spells a word, which only turns."""

    rings: Any

    def known_period(self, states: States) -> Int[Array, "cues"]:
        sums = self.rings.block_sums(states)
        spells_a_word = jnp.all(jnp.abs(sums) == self.rings.block_sizes[None], axis=1)
        periods = short_periods(self.rings.lengths, spins_from(sums > 0))
        return jnp.where(spells_a_word, periods, 0)


class _DenseOrbits(_RingOrbits):
    def leap(self, states: States, steps: Int[Array, ""], tie: str) -> States | None:
        rings = self.rings
        if tie == "keep" and (rings.block_sizes % 2 == 0).any():
            return None  # a tie could then leave a block mixed
        word = spins_from(rings.block_sums(states) >= (0 if tie == "up" else 1))
        turned = rings.by_unit(rotate(rings.lengths, word, steps))
        return jnp.where(steps == 0, states, turned)


class _SparseOrbits(_RingOrbits):
    def leap(self, states: States, steps: Int[Array, ""], tie: str) -> States | None:
        packs = self.rings.in_degree <= _MOST_PACKED_VOTES
        return vote_repeatedly(states, self.rings.inputs, steps) if packs else None


class _BlockSums(PairwiseCouplings):
    """For asynchronous updates of dense rings: the cache holds each block's sum."""

    own: Int[Array, "units"]
    feeding: Int[Array, "units"]

    def caches(self, network: Any, states: States) -> Caches:
        return network.block_sums(states)

    def field(self, cache: Array, unit: Array, spin: Array) -> Array:
        return get(cache, get(self.feeding, unit))

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        block = get(self.own, unit)
        return put(cache, block, get(cache, block) + 2 * spin.astype(cache.dtype))

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        within = jnp.triu(self.own[units][:, None] == self.feeding[units][None], 1)
        fields = caches[:, self.feeding[units]]
        return Block(
            fields,
            lambda flips: fields + 2 * matmul(flips, within, bound=len(units)),
            lambda flips: caches.at[:, self.own[units]].add(2 * flips.astype(caches.dtype)),
        )


def dense(lengths: Iterable[int], block_size: int | Iterable[int]) -> DenseRings:
    """Rings of `lengths` blocks, in which every unit of a block feeds every unit of the next.

    `block_size` is one number, or one for each block. The network holds no weights, so it also
    serves as the layout by which to read the states of any other.
    """
    lengths = as_lengths(lengths)
    sizes: Any = block_size
    listed = list(sizes) if np.ndim(sizes) else None
    if listed is None:
        size: Any = as_count("block_size", block_size, minimum=1)
    else:
        require(
            len(listed) == sum(lengths),
            f"Give one block size, or one for each of {sum(lengths)} blocks.",
        )
        size = tuple(as_count("block_size", one, minimum=1) for one in listed)
    rings = DenseRings(lengths, size)
    as_count("The number of units", rings.n_units)
    return rings


def sparse(
    key: Array, lengths: Iterable[int], block_size: int | Iterable[int], in_degree: int
) -> SparseRings:
    """Rings in which each unit draws `in_degree` inputs from the block before, with replacement.

    Args:
        lengths: the blocks in each ring, at least 2.
        block_size: the units in each block.
        in_degree: odd, and at least 3.
    """
    full, votes = dense(lengths, block_size), as_count("in_degree", in_degree)
    require(
        votes >= 3 and votes % 2 == 1,
        f"in_degree must be odd and at least 3, not {votes}: an even vote can tie, and a single "
        "input corrects nothing.",
    )
    what = f"{votes} inputs for each of {full.n_units:,} units"
    require_memory(8 * votes * full.n_units, what, "Use fewer units or inputs.")
    return SparseRings(full.lengths, full.block_size, _draw_inputs(as_one_key(key), full, votes))


@partial(jax.jit, static_argnums=2)
def _draw_inputs(key: Array, rings: DenseRings, votes: int) -> Int[Array, "votes units"]:
    feeding = rings.previous_blocks()
    firsts, sizes = rings.by_unit(jnp.asarray(rings.block_starts)[feeding]), rings.block_size
    if not isinstance(sizes, int):
        sizes = rings.by_unit(jnp.asarray(rings.block_sizes)[feeding])  # type: ignore[assignment]

    def draw(key: Array) -> Array:
        return firsts + jax.random.randint(key, firsts.shape, 0, sizes, jnp.int32)  # type: ignore[arg-type]

    return lax.map(draw, jax.random.split(key, votes))


def as_rings(network: Any) -> BlockCycleNetwork:
    """Refuse any other kind of network."""
    if not isinstance(network, BlockCycleNetwork):
        raise TypeError(
            f"Expected a block-cycle network, not {type(network).__name__}. "
            "Build one with hj.cycles.dense, sparse or construct. For any other network, give "
            "such rings as its layout."
        )
    return network
