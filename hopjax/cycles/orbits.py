"""Exact answers about one cycle, in Python integers of any size."""

import math
import operator

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Int, Int8

from hopjax.core.driver import recall, run
from hopjax.core.inputs.checks import is_concrete, require
from hopjax.core.inputs.spins import spin_dtype
from hopjax.cycles.layout import rotate, split_rings
from hopjax.cycles.rings import BlockCycleNetwork, DenseRings, SparseRings, as_rings
from hopjax.cycles.words import as_word, decode, encode

_MOST_STEPS_TO_SETTLE = 10_000


def period(network: BlockCycleNetwork, word: ArrayLike) -> int:
    """The length of a word's cycle: the lcm of the least periods of its rings."""
    return math.lcm(*map(_least_period, _rings_of(_as_plain_rings(network), word)))


def phase(network: BlockCycleNetwork, start: ArrayLike, end: ArrayLike) -> int | None:
    """The fewest steps from `start` to `end`, or None if they lie on different cycles.

    Both states must spell words, as they do once `hj.recall` has found their cycle.
    """
    require(is_concrete((start, end)), "Exact answers come from the host. Ask outside jit.")
    for state in (start, end):
        require(
            _spells_a_word(_as_plain_rings(network), state),
            "A state has a block of mixed signs, so it is on no word's cycle. Run hj.recall first.",
        )
    steps, cycle = 0, 1  # the answer so far is `steps` modulo `cycle`
    pairs = zip(
        *(_rings_of(network, decode(network, state)) for state in (start, end)), strict=True
    )
    for before, after in pairs:
        shift, own = (after + after).find(before), _least_period(before)
        common = math.gcd(cycle, own)
        if shift < 0 or (shift - steps) % common:
            return None
        new = own // common
        steps += cycle * ((shift - steps) // common * pow(cycle // common, -1, new) % new)
        cycle *= new
    return steps


def on_same_cycle(network: BlockCycleNetwork, first: ArrayLike, second: ArrayLike) -> bool:
    """Whether two states that spell words lie on one cycle."""
    return phase(network, first, second) is not None


def advance(network: BlockCycleNetwork, state: ArrayLike, t: int) -> Int[Array, "*batch units"]:
    """The state `t` steps later under the default dynamics, for a `t` of any size.

    A state that spells a word is turned directly, backward if `t` is negative. Any other is first
    simulated until it reaches a cycle, which dense rings do in one step.
    """
    states = _as_plain_rings(network).as_states(state, "state")
    require(is_concrete((states, t)), "advance runs on the host. Inside jit, use hj.run.")
    try:
        steps = operator.index(t)
    except TypeError:
        raise TypeError(f"t must be an integer, such as 10**30, not {t!r}.") from None
    rows = [_advance(network, row, steps) for row in states.reshape(-1, network.n_units)]
    return jax.numpy.array(rows, spin_dtype(state)).reshape(states.shape)


def _advance(network: BlockCycleNetwork, state: Int8[Array, "units"], steps: int) -> Array:
    if not _spells_a_word(network, state):
        require(steps >= 0, "Only a state that spells a word has one past. Give t of 0 or more.")
        result = recall(network, state, max_steps=min(steps, _MOST_STEPS_TO_SETTLE))
        state, steps, cycle = result.state, steps - int(result.steps), int(result.period)
        if steps == 0:
            return state
        require(
            cycle != 0,
            f"The state is on no known cycle after {_MOST_STEPS_TO_SETTLE:,} steps, as can happen "
            "in sparse rings of small blocks. Use hj.run.",
        )
        if not _spells_a_word(network, state):
            return run(network, state, steps=steps % cycle).state
    shifts = np.array([steps % length for length in network.lengths], np.int32)
    return encode(network, _rotate(network.lengths, decode(network, state), shifts))


_rotate = jax.jit(rotate, static_argnums=0)


def _as_plain_rings(network: BlockCycleNetwork) -> BlockCycleNetwork:
    if not isinstance(as_rings(network), DenseRings | SparseRings):
        raise TypeError("Added edges change the cycles. Pass network.rings, or use hj.run.")
    return network


def _spells_a_word(network: BlockCycleNetwork, state: ArrayLike) -> bool:
    sums = np.asarray(network.block_sums(network.as_states(state)))
    return bool((np.abs(sums) == network.block_sizes).all())


def _rings_of(network: BlockCycleNetwork, word: ArrayLike) -> list[bytes]:
    signs = as_word(network, word)
    one = signs.ndim == 1 and is_concrete(signs)
    require(one, "Exact answers are for one word or state at a time, outside jit.")
    return split_rings(network.lengths, signs)


def _least_period(ring: bytes) -> int:
    return (ring + ring).find(ring, 1)
