"""What kind of state recall ends in."""

import itertools
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, Int8

from hopjax.core.arithmetic import divide, matmul
from hopjax.core.checks import as_scalar
from hopjax.core.spins import are_spins, as_patterns, as_spins, require_units

_MOST_PARTS = 7


class End(IntEnum):
    """The kinds of end. A state is of the first kind that fits."""

    STORED = 0
    NEGATED = 1
    NEAR = 2  # a pattern or its negative
    MIXTURE = 3
    UNRELATED = 4
    UNSETTLED = 5  # a cycle, or the step limit

    def __str__(self) -> str:
        return self.name.lower()


class Ends(NamedTuple):
    """For each state: its `End`; the sign with which each pattern is a part of it, else 0; and its
    overlap with what those parts make. An unrelated state has its best overlap with a pattern."""

    kind: Int[Array, "*batch"]
    parts: Int8[Array, "*batch patterns"]
    overlap: Float[Array, "*batch"]


def classify(states: ArrayLike, patterns: ArrayLike, threshold: ArrayLike = 0.9) -> Ends:
    """Class each state against the patterns. It works under `jit` and `vmap`.

    A state is near a pattern, or is a mixture sign(±x ± y ± z …), if their overlap is `threshold`
    or more. Every signed mixture of 3, 5 or 7 of the state's 7 nearest patterns is tried. A traced
    state with bad values is unsettled.
    """
    spins, rows = as_spins(states), as_patterns(patterns)
    require_units("states", spins.shape, rows.shape[1])
    return _classify(spins, rows, as_scalar("threshold", threshold, 0, 1))


@cache
def _recipes(n_parts: int) -> tuple[np.ndarray, np.ndarray]:
    """Each odd choice of signed parts, fewest first; and its sign for each way the parts can be."""
    choices = np.array(list(itertools.product([0, 1, -1], repeat=n_parts)), np.int8)
    counts = np.abs(choices).sum(1)
    choices = choices[counts % 2 == 1][np.argsort(counts[counts % 2 == 1], kind="stable")]
    ways = 2 * (np.arange(2**n_parts)[:, None] >> np.arange(n_parts) & 1) - 1
    return choices, np.sign(ways @ choices.T).astype(np.int8)


@jax.jit
def _classify(states: Array, patterns: Array, threshold: Array) -> Ends:
    (n_patterns, n_units), n_parts = patterns.shape, min(len(patterns), _MOST_PARTS)
    choices, signs = map(jnp.asarray, _recipes(n_parts))

    def one(state: Array) -> Ends:
        overlaps = matmul(state, patterns.T, bound=n_units)
        # Positive overlaps go first among equals, since a pattern's negative may be stored too.
        _, nearest = lax.top_k(
            (2 * jnp.abs(overlaps) + (overlaps > 0).astype(jnp.int32)).astype(float), n_parts
        )
        # A mixture depends only on the parts' signs at a unit, so 2**7 tallies stand for all.
        ways = matmul(1 << jnp.arange(n_parts, dtype=jnp.int32), patterns[nearest] > 0, bound=128)
        tallies = jnp.zeros(2**n_parts, jnp.int32).at[ways].add(state.astype(jnp.int32))
        matches = divide(matmul(tallies, signs, bound=n_units), n_units)
        single = jnp.where(overlaps[nearest[0]] >= 0, 2 * n_parts - 2, 2 * n_parts - 1)
        is_single = matches[single] >= threshold
        best = jnp.where(is_single | (matches.max() < threshold), single, matches.argmax())
        exact, found = matches[best] == 1, matches[best] >= threshold
        kind = jnp.select(
            [
                ~are_spins(state),
                exact & is_single & (single % 2 == 0),
                exact & is_single,
                is_single,
                found,
            ],
            [
                End.UNSETTLED.value,
                End.STORED.value,
                End.NEGATED.value,
                End.NEAR.value,
                End.MIXTURE.value,
            ],
            End.UNRELATED.value,
        )
        parts = jnp.zeros(n_patterns, jnp.int8).at[nearest].set(jnp.where(found, choices[best], 0))
        return Ends(kind, parts, matches[best])

    ends = lax.map(one, states.reshape(-1, n_units), batch_size=256)
    return jax.tree.map(lambda part: part.reshape(states.shape[:-1] + part.shape[1:]), ends)
