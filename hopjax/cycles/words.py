"""Between words, which have one sign for each block, and states."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int, Int8

from hopjax.core.inputs.checks import require
from hopjax.core.inputs.spins import NOT_A_SPIN, are_spins, as_spins, spin_dtype, spins_from
from hopjax.cycles.rings import BlockCycleNetwork, as_rings
from hopjax.patterns import random


def as_word(network: BlockCycleNetwork, word: ArrayLike) -> Int8[Array, "*batch blocks"]:
    """Signs, one for each block."""
    signs, n_blocks = as_spins(word, "word"), as_rings(network).n_blocks
    require(
        signs.shape[-1] == n_blocks,
        f"The word has {signs.shape[-1]} signs, but the network has {n_blocks} blocks. "
        "Give one sign for each block; hj.cycles.decode turns a state into its word.",
    )
    return signs


def random_word(key: Array, network: BlockCycleNetwork) -> Int[Array, "blocks"]:
    """A fair sign for each block."""
    return random(key, 1, as_rings(network).n_blocks)[0]


def encode(network: BlockCycleNetwork, word: ArrayLike) -> Int[Array, "*batch units"]:
    """The state in which each block's units all take its sign."""
    return as_rings(network).by_unit(as_word(network, word).astype(spin_dtype(word)))


def decode(network: BlockCycleNetwork, states: ArrayLike) -> Int[Array, "*batch blocks"]:
    """The majority sign of each block. A tie gives +1, as it does in the default dynamics."""
    spins = as_rings(network).as_states(states)
    word = spins_from(network.block_sums(spins) >= 0)
    return jnp.where(are_spins(spins)[..., None], word, NOT_A_SPIN).astype(spin_dtype(states))
