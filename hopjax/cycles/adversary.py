"""Attacks on some units of each block. The paper does not fix their power; these are our own."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Int8, Num

from hopjax.core.backend.keys import Keys
from hopjax.core.backend.orders import shuffle_rows
from hopjax.core.driven import split_input
from hopjax.core.dynamics import Carry
from hopjax.core.inputs.checks import (
    as_choice,
    as_count,
    as_mask,
    as_numbers,
    as_one_key,
    as_portion,
    is_concrete,
    on_device,
    require,
)
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import as_spins
from hopjax.core.network import Network
from hopjax.core.networks.sparse import SparseNetwork
from hopjax.core.registry import register
from hopjax.core.updates import Synchronous
from hopjax.cycles.layout import rotate
from hopjax.cycles.rings import BlockCycleNetwork, DenseRings, SparseRings, as_rings
from hopjax.cycles.robustness import Disturbed
from hopjax.cycles.words import as_word, encode


@register("attacked rings")
class AttackedRings(BlockCycleNetwork):
    """Rings with further edges, into the units that `attacked` marks. See `attack`."""

    rings: DenseRings | SparseRings
    edges: SparseNetwork
    attacked: Bool[Array, "units"]

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Int[Array, "*batch units"]:
        return self.rings.raw_fields(states) + self.edges.raw_fields(states).astype(jnp.int32)

    @property
    def scale(self) -> Float[Array, ""]:
        return self.edges.scale  # which is NaN after a bad traced count

    def is_symmetric(self) -> Any:
        return self.rings.is_symmetric() and self.edges.is_symmetric()


def attacked_units(
    key: Array, network: BlockCycleNetwork, count: ArrayLike
) -> Bool[Array, "units"]:
    """A mask of `count` random units in each block. The count may be traced."""
    smallest = int(as_rings(network).block_sizes.min())
    count, _ = as_portion("count", count, smallest)
    return _marked(network, _shuffled_units(as_one_key(key), network)[:, :smallest], count)


def _shuffled_units(key: Array, network: BlockCycleNetwork) -> Int[Array, "blocks largest"]:
    """Each block's units in a random order. A smaller block's row ends in numbers beyond it."""
    sizes = network.block_sizes
    places = shuffle_rows(key, (len(sizes), int(sizes.max())))
    if sizes.min() < sizes.max():
        places = jnp.take_along_axis(places, jnp.argsort(places >= sizes[:, None], stable=True), 1)
    return network.block_starts[:, None] + places


def _marked(network: BlockCycleNetwork, units: Array, count: Array) -> Bool[Array, "units"]:
    """The first `count` of each row."""
    is_chosen = jnp.broadcast_to(jnp.arange(units.shape[1], dtype=jnp.int32) < count, units.shape)
    return jnp.zeros(network.n_units, bool).at[units].set(is_chosen)


def attack(
    key: Array,
    network: BlockCycleNetwork,
    count: ArrayLike,
    kind: str = "random",
    n_edges: int | None = None,
) -> AttackedRings:
    """Add `n_edges` in-edges to each of `count` random units in every block.

    "random" edges come from anywhere, with weight ±1. "aimed" ones oppose whichever word is stored:
    they have weight −1 and come from units of the block before that this attack spares. By default
    there are twice as many as a unit's own inputs, so that they outvote those.

    An attacked network may be attacked again. `count` may be traced; every unit then gets edges,
    and those that are spared have weight zero.
    """
    earlier = network if isinstance(network, AttackedRings) else None
    rings: Any = as_rings(network) if earlier is None else earlier.rings
    sizes, most = rings.block_sizes, int(rings.block_sizes.min()) - 1
    require(
        as_numbers("count", count) <= most,
        f"count must leave one of a block's {most + 1} units alone, not be {count}.",
    )
    count, is_count = as_portion("count", count, most)
    n_edges = as_count("n_edges", 2 * rings.in_degree if n_edges is None else n_edges)
    shape = rings.n_blocks, int(count) if is_concrete(count) else most, n_edges
    require_memory(40 * np.prod(shape, dtype=float), "The added edges", "Lower count or n_edges.")
    unit_key, source_key, sign_key = jax.random.split(as_one_key(key), 3)
    units = _shuffled_units(unit_key, rings)
    if as_choice("kind", kind, ("random", "aimed")) == "random":
        sources = jax.random.randint(source_key, shape, 0, rings.n_units, jnp.int32)
        weights = 2 * jax.random.randint(sign_key, shape, 0, 2, jnp.int32) - 1
    else:
        feeding = rings.previous_blocks()[:, None, None]
        places = jax.random.randint(
            source_key, shape, count, jnp.asarray(sizes)[feeding], jnp.int32
        )
        sources, weights = units[feeding, places], jnp.full(shape, -1, jnp.int32)
    targets = jnp.broadcast_to(units[:, : shape[1], None], shape)
    attacked = _marked(rings, units[:, : shape[1]], count)
    edges = [
        array.ravel() for array in (targets, sources, jnp.where(attacked[targets], weights, 0))
    ]
    if earlier is not None:
        edges = list(map(jnp.concatenate, zip(earlier.edges.edges(), edges, strict=True)))
        attacked |= earlier.attacked
    added = SparseNetwork(
        edges[0], edges[1], edges[2], rings.n_units, scale=jnp.where(is_count, 1.0, jnp.nan)
    )
    return AttackedRings(rings.lengths, rings.block_size, rings, added, attacked)


class ForcedWrong(Disturbed):
    """The worst case: after each step the `attacked` units oppose the clean cycle of `word`."""

    word: Int8[Array, "*batch blocks"]
    attacked: Bool[Array, "units"]

    def __init__(self, word: ArrayLike, attacked: ArrayLike) -> None:
        self.word, self.attacked = as_spins(word, "word"), on_device(as_mask("attacked", attacked))
        require(self.word.ndim == 1, "ForcedWrong opposes one word. Use jax.vmap for several.")

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> "ForcedWrong":
        as_mask("attacked", self.attacked, shape[-1:])
        return self

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        rings = as_rings(split_input(network)[0])
        after = Synchronous().step(network, carry, index, None)
        clean = encode(rings, rotate(rings.lengths, as_word(rings, self.word), index + 1))
        wrong = -clean.astype(after.states.dtype)
        return after._replace(states=jnp.where(self.attacked[None], wrong[None], after.states))
