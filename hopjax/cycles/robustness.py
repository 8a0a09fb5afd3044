"""Noise at every step, and how far a state strays from its clean cycle."""

from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from hopjax.core.backend.keys import Keys, has_one_each
from hopjax.core.driver import run
from hopjax.core.dynamics import NEVER, Carry, Dynamics, Flags, Outlook
from hopjax.core.inputs.checks import as_count, as_scalar, require
from hopjax.core.inputs.spins import are_spins
from hopjax.core.network import Network
from hopjax.core.result import Status
from hopjax.core.updates import Synchronous
from hopjax.cycles.layout import rotate
from hopjax.cycles.rings import BlockCycleNetwork, as_rings
from hopjax.cycles.words import as_word
from hopjax.patterns import flip


class Disturbed(Dynamics):
    """Synchronous steps at zero temperature, after each of which a subclass alters the states."""

    moves_spins: ClassVar[bool] = True

    def failed(self, carry: Carry) -> Flags:
        return ~are_spins(carry.states)


class Noisy(Disturbed):
    """Synchronous steps, after each of which every unit flips with probability `noise`."""

    noise: Float[Array, ""]

    def __init__(self, noise: ArrayLike) -> None:
        self.noise = as_scalar("noise", noise, 0, 1)

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> "Noisy":
        require(has_key, "Noise needs random numbers. Pass key=jax.random.key(0).")
        return self

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return Outlook(NEVER, repeats=False, valid=self.noise >= 0)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        clean = Synchronous().step(network, carry, index, None)
        damage = jax.vmap(flip, (0, 0, None)) if has_one_each(key) else flip
        assert key is not None
        return clean._replace(states=damage(key, clean.states, self.noise))


def block_distance(
    network: BlockCycleNetwork, states: ArrayLike, word: ArrayLike
) -> Int[Array, "*batch"]:
    """The most units in any one block that differ from `word`.

    Bad traced input gives one more than the largest block.
    """
    spins, signs = as_rings(network).as_states(states), as_word(network, word)
    return _distance(network, network.block_sums(spins), signs, are_spins(spins))


def distance_over_time(
    network: Network,
    states: ArrayLike,
    word: ArrayLike,
    dynamics: Dynamics | None = None,
    *,
    steps: int,
    key: Array | None = None,
    layout: BlockCycleNetwork | None = None,
) -> Int[Array, "steps+1 *batch"]:
    """`block_distance` from the clean cycle of `word`, at the start and after each step.

    With a `layout`, such as `dense(lengths, block_size)`, the network may be of any kind.

    Args:
        word: one sign for each block, at the start.
        dynamics: by default the network's own; or `Noisy` or `ForcedWrong`.
    """
    rings = as_rings(network if layout is None else layout)
    spins, signs = rings.as_states(states), as_word(rings, word)
    result = run(network, spins, dynamics, steps=steps, key=key, observe=rings.block_sums)
    first = jnp.broadcast_to(rings.block_sums(spins), result.trace.shape[1:])
    return _distances(rings, jnp.concatenate([first[None], result.trace]), signs, result.status)


def is_weak_cycle(
    network: Network,
    states: ArrayLike,
    word: ArrayLike,
    k: ArrayLike,
    dynamics: Dynamics | None = None,
    *,
    steps: int,
    settle: int = 0,
    key: Array | None = None,
    layout: BlockCycleNetwork | None = None,
) -> Bool[Array, "*batch"]:
    """Whether, after `settle` steps, every block stays within `k` units of the clean cycle.

    This is our reading of the paper's (k, d)-weak cycle. It is checked for `steps` further steps,
    since a whole period may be too long to walk.

    Other arguments are those of `distance_over_time`.
    """
    total = as_count("settle", settle) + as_count("steps", steps)
    distances = distance_over_time(
        network, states, word, dynamics, steps=total, key=key, layout=layout
    )
    largest = np.max(as_rings(network if layout is None else layout).block_size)
    return distances[settle:].max(0).astype(float) <= as_scalar("k", k, 0, largest)


def _distance(network: BlockCycleNetwork, sums: Array, word: Array, valid: Array) -> Array:
    sums, signs = jnp.broadcast_arrays(sums, word.astype(jnp.int32))
    distance = (jnp.broadcast_to(network.block_sizes, sums.shape) - sums * signs).max(-1) // 2
    return jnp.where(valid & are_spins(signs), distance, network.block_sizes.max() + 1)


@jax.jit
def _distances(network: BlockCycleNetwork, sums: Array, word: Array, status: Array) -> Array:
    def at(step: Array, sums: Array) -> Array:
        clean = rotate(network.lengths, word, step)
        return _distance(network, sums, clean, status != Status.INVALID.value)

    return jax.vmap(at)(jnp.arange(len(sums)), sums)
