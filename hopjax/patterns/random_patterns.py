"""Random patterns, and random damage to states."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, Key

from hopjax.core.backend.mesh import for_sharded_states
from hopjax.core.backend.orders import shuffle_rows
from hopjax.core.inputs.checks import (
    as_count,
    as_mask,
    as_numbers,
    as_one_key,
    as_portion,
    as_scalar,
    is_concrete,
    require,
)
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import NOT_A_SPIN, as_spins, spin_dtype, spins_from

Patterns = Int[Array, "patterns units"]
States = Int[Array, "*batch units"]


def random(key: Array, n_patterns: int, n_units: int, dtype: Any = np.int32) -> Patterns:
    """Patterns whose units are +1 or −1 with equal probability, all independently.

    They have shape (n_patterns, n_units). For large sets, `dtype=np.int8` takes a quarter of the
    memory.
    """
    return _fair(
        as_one_key(key),
        _shape(n_patterns, n_units, 1 + _as_dtype(dtype).itemsize),
        _as_dtype(dtype),
    )


def biased(
    key: Array, n_patterns: int, n_units: int, activity: ArrayLike, dtype: Any = np.int32
) -> Patterns:
    """Patterns whose units are +1 with probability `activity`, all independently.

    They have shape (n_patterns, n_units). For large sets, `dtype=np.int8` takes a quarter of the
    memory.
    """
    down = jnp.full(_shape(n_patterns, n_units), -1, jnp.int8)
    return _flip_each(
        as_one_key(key), down, _as_probability("activity", activity), _as_dtype(dtype)
    )


def correlated(
    key: Array, n_patterns: int, n_units: int, correlation: ArrayLike, dtype: Any = np.int32
) -> Patterns:
    """Noisy copies of one random parent. The expected overlap of any two is `correlation`.

    They have shape (n_patterns, n_units). For large sets, `dtype=np.int8` takes a quarter of the
    memory.
    """
    shape, (parent_key, noise_key) = _shape(n_patterns, n_units), jax.random.split(as_one_key(key))
    parents = jnp.broadcast_to(_fair(parent_key, (1, n_units)), shape)
    probability = (1 - jnp.sqrt(_as_probability("correlation", correlation))) / 2
    return _flip_each(noise_key, parents, probability, _as_dtype(dtype))


def flip(
    key: Array,
    states: ArrayLike,
    probability: ArrayLike | None = None,
    *,
    count: ArrayLike | None = None,
) -> States:
    """Flip each unit independently with `probability`, or exactly `count` units of each state.

    Give one of the two. The expected overlap with the original is 1 − 2 × probability.

    Example::

        cues = hj.patterns.flip(key, patterns, 0.2)
    """
    key, spins = as_one_key(key), as_spins(states)
    if count is None and probability is not None:
        return _flip_each(
            key, spins, _as_probability("probability", probability), spin_dtype(states)
        )
    if count is not None and probability is None:
        return _flip_exactly(
            key, spins, *as_portion("count", count, spins.shape[-1]), spin_dtype(states)
        )
    raise ValueError("Give either a probability or count=, and not both.")


def partial_cue(key: Array, states: ArrayLike, known: ArrayLike) -> States:
    """Keep the units where `known` is True, and draw the others at random.

    The unknown units may hold anything, such as 0 or NaN. To keep the known ones fixed during
    recall, pass `clamped=known` to the dynamics.
    """
    values = as_numbers("states", states)
    mask = jnp.broadcast_to(as_mask("known", known, values.shape), values.shape)
    xp = np if is_concrete((values, mask)) else jnp
    spins = as_spins(xp.where(mask, values, xp.ones_like(values)))
    return jnp.where(mask, spins, _fair(as_one_key(key), spins.shape)).astype(spin_dtype(states))


def _as_dtype(dtype: Any) -> np.dtype:
    chosen = jax.dtypes.canonicalize_dtype(dtype)
    require(
        jnp.issubdtype(chosen, jnp.signedinteger) or jnp.issubdtype(chosen, jnp.floating),
        f"dtype must hold -1, as int8 and int32 do, and {chosen} does not.",
    )
    return chosen


def _as_probability(name: str, value: ArrayLike) -> Float[Array, ""]:
    return as_scalar(name, value, 0, 1, np.float32)  # so that 64-bit mode draws the same


def _shape(n_patterns: int, n_units: int, bytes_each: int = 12) -> tuple[int, int]:
    shape = as_count("n_patterns", n_patterns, minimum=1), as_count("n_units", n_units, minimum=1)
    what = f"{shape[0]:,} patterns of {shape[1]:,} units"
    require_memory(bytes_each * shape[0] * shape[1], what, "Draw fewer or smaller patterns.")
    return shape


@partial(jax.jit, static_argnums=(1, 2))
def _fair(key: Key[Array, ""], shape: tuple[int, ...], dtype: Any = np.int8) -> States:
    """Every bit of each random word becomes a unit."""
    words = jax.random.bits(key, (*shape[:-1], -(-shape[-1] // 32), 1), jnp.uint32)
    places = jnp.broadcast_to(jnp.arange(32, dtype=jnp.uint32), (*words.shape[:-1], 32))
    spins = spins_from(words >> places & 1 == 1).astype(dtype)
    return spins.reshape(*shape[:-1], -1)[..., : shape[-1]]


@partial(jax.jit, static_argnums=3)
@for_sharded_states
def _flip_each(
    key: Key[Array, ""], spins: States, probability: Float[Array, ""], dtype: Any
) -> States:
    chosen = jax.random.uniform(key, spins.shape, jnp.float32) < probability
    return jnp.where(jnp.isnan(probability), NOT_A_SPIN, jnp.where(chosen, -spins, spins)).astype(
        dtype
    )


@partial(jax.jit, static_argnums=4)
@for_sharded_states
def _flip_exactly(
    key: Key[Array, ""], spins: States, count: Int[Array, ""], valid: Any, dtype: Any
) -> States:
    chosen = shuffle_rows(key, spins.shape) < count
    return jnp.where(valid, jnp.where(chosen, -spins, spins), NOT_A_SPIN).astype(dtype)
