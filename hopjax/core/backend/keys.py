"""How the key of a call becomes the keys of its steps, orders and noise."""

import math
from collections.abc import Callable
from typing import Any, TypeGuard

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.extend.random import threefry_2x32
from jaxtyping import Array, Float, Int, Key, UInt32

Keys = Key[Array, "*cues"] | None

_ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)  # of Threefry-2x32
_KEY_PARITY = np.uint32(0x1BD11BDA)
_LAST_COUNTER = np.uint32(2**32 - 1)  # which no unit has


def has_one_each(key: Keys) -> TypeGuard[Array]:
    """Whether there is a key for each cue."""
    return key is not None and key.ndim > 0


def step_key(key: Keys, step: Any) -> Keys:
    """The key, or the key for each cue, of one step."""
    if key is None:
        return None
    return (jax.vmap(jax.random.fold_in, (0, None)) if key.ndim else jax.random.fold_in)(key, step)


def places_among_sharers(keys: tuple[int, ...], batch: tuple[int, ...]) -> Int[np.ndarray, "cues"]:
    """For keys of one shape that are broadcast to another: which of its key's cues each one is."""
    keys = (1,) * (len(batch) - len(keys)) + keys
    sharers = [size if own == 1 else 1 for size, own in zip(batch, keys, strict=True)]
    places = np.arange(math.prod(sharers), dtype=np.int32).reshape(sharers)
    return np.broadcast_to(places, batch).ravel()


def starting_draws(keys: Key[Array, "*keys"], count: int) -> Float[Array, "*keys count"]:
    """Numbers from −1 to 1 for each key, apart from those of any step."""

    def draw(key: Array) -> Array:
        unused_step = jax.random.fold_in(key, np.uint32(2**32 - 1))
        return jax.random.uniform(unused_step, (count,), jnp.float32, -1, 1).astype(float)

    return jax.vmap(draw)(keys.ravel()).reshape(*keys.shape, count)


def order_words(key: Any, n_units: int) -> UInt32[Array, "2 units"]:
    """Two random words for each unit, from a step's key."""
    return _words(key, 0, n_units).reshape(2, n_units)


def thermal_noise(
    quantile: Callable[[Array], Array], key: Any, streams: Any, count: int, axis: int = -1
) -> Float[Array, "*shape"]:
    """`count` independent draws along `axis`, for each stream, from a step's key or keys."""
    streams = jnp.expand_dims(streams + 1, axis)
    shape = list(streams.shape)
    shape[axis] = -(-count // 2)
    counters = lax.broadcasted_iota(jnp.uint32, shape, axis % len(shape))
    halves = _threefry(jnp.expand_dims(key, axis) if key.ndim else key, counters, streams)
    # XLA's CPU loops have one output. With two, it would compute every block twice.
    both = lax.optimization_barrier(lax.complex(*(quantile(_uniform(half)) for half in halves)))
    return lax.slice_in_dim(jnp.concatenate([both.real, both.imag], axis), 0, count, axis=axis)


def spare_uniforms(key: Any, streams: Int[Array, "cues"]) -> Float[Array, "cues"]:
    """One more number from 0 to 1 in each stream, independent of its thermal noise."""
    return uniforms_at(key, jnp.full(streams.shape, _LAST_COUNTER), streams + 1)


def uniforms_at(key: Any, places: Int[Array, "*shape"], streams: Any) -> Float[Array, "*shape"]:
    """Numbers from 0 to 1 that depend only on their place and stream, however those are batched."""
    return _uniform(_threefry(key, places.astype(jnp.uint32), streams)[0])


def random_halves(key: Any, stream: Any, shape: tuple[int, ...]) -> Float[Array, "*shape"]:
    """Uniform numbers from −1 to 1, of 16 bits each: a quarter of the cost of `jax.random`'s."""
    size = math.prod(shape)
    words = _words(key, stream, -(-size // 4)).astype(jnp.int32)
    halves = jnp.concatenate([words >> 16, words << 16 >> 16])[:size]
    return (halves.reshape(shape).astype(float) + 0.5) / 2**15


def _uniform(words: UInt32[Array, "*shape"]) -> Float[Array, "*shape"]:
    """The middles of 2²³ equal intervals, so never 0 or 1."""
    return ((words >> 9).astype(jnp.int32).astype(jnp.float32) + 0.5) / 2**23


def _words(key: Any, stream: Any, n_pairs: int) -> UInt32[Array, "2*pairs"]:
    """Both halves of each Threefry block. `jax.random` uses one, and so takes twice as long."""
    counters = jnp.arange(n_pairs, dtype=jnp.uint32), jnp.full(n_pairs, stream, jnp.uint32)
    return threefry_2x32(_secret(key), jnp.concatenate(counters))


def _secret(key: Any) -> UInt32[Array, "*keys 2"]:
    words = jax.random.key_data(key)
    if words.shape[-1] == 2:
        return words
    return jnp.vectorize(lambda key: jax.random.bits(key, (2,), jnp.uint32), signature="()->(2)")(
        key
    )


@jax.jit(inline=True)
def _threefry(key: Any, counters: UInt32[Array, "*shape"], streams: Array) -> tuple[Array, Array]:
    """Threefry-2x32 in 20 rounds (Salmon et al. 2011), unrolled so that it fuses with its use.

    JAX's own gives the same words, but on a CPU it passes over memory in a loop.
    """
    secret = _secret(key)
    first, second = (jnp.broadcast_to(secret[..., half], counters.shape) for half in (0, 1))
    schedule = first, second, first ^ second ^ _KEY_PARITY
    left, right = counters + first, streams.astype(jnp.uint32) + second
    for group in range(1, 6):
        for bits in _ROTATIONS[(group - 1) % 2]:
            left += right
            right = (right << bits | right >> 32 - bits) ^ left
        left += schedule[group % 3]
        right += schedule[(group + 1) % 3] + group
    return left, right
