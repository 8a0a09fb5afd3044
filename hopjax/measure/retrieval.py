"""Measures of one network on its patterns. All work under `jit` and `vmap`, and so in a sweep.

Each makes one cue from each pattern. A cue whose run is invalid makes its measure NaN.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int8

from hopjax.core.arithmetic import divide
from hopjax.core.checks import as_numbers, as_one_key, as_scalar, require
from hopjax.core.driver import recall, run
from hopjax.core.dynamics import Dynamics
from hopjax.core.network import Network
from hopjax.core.orders import shuffle_rows
from hopjax.core.result import Result, Status
from hopjax.core.spins import as_patterns, paired_overlap
from hopjax.patterns import flip


def final_overlaps(
    network: Network,
    patterns: ArrayLike,
    noise: ArrayLike = 0.0,
    *,
    key: Array,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, "patterns"]:
    """Each pattern's overlap with where recall ends, after its units flip with chance `noise`."""
    rows, cues, key = _noisy_cues(patterns, noise, key)
    return _overlaps(recall(network, cues, dynamics, key=key, max_steps=max_steps), rows)


def recall_rate(
    network: Network,
    patterns: ArrayLike,
    noise: ArrayLike,
    *,
    key: Array,
    threshold: ArrayLike = 1.0,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, ""]:
    """The share of noisy cues that end at an overlap of `threshold` or more; 1 means exactly."""
    ends = final_overlaps(network, patterns, noise, key=key, dynamics=dynamics, max_steps=max_steps)
    return share_reaching(ends, threshold)


def retrieval_map(
    network: Network,
    patterns: ArrayLike,
    initial_overlaps: ArrayLike,
    *,
    key: Array,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, "*overlaps"]:
    """The mean final overlap from cues at each initial one, met to the nearest whole unit."""
    rows, starts = as_patterns(patterns), as_numbers("initial_overlaps", initial_overlaps)
    require(abs(starts) <= 1, "initial_overlaps must lie from -1 to 1.")
    flip_key, key = jax.random.split(as_one_key(key))
    counts = jnp.round((1 - jnp.asarray(starts, float)) * rows.shape[1] / 2)
    cues = jax.vmap(lambda count: flip(flip_key, rows, count=count))(counts.ravel())
    ends = _overlaps(recall(network, cues, dynamics, key=key, max_steps=max_steps), rows)
    return ends.mean(-1).reshape(counts.shape)


def basin_radius(
    network: Network,
    patterns: ArrayLike,
    *,
    key: Array,
    threshold: ArrayLike = 0.9,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Float[Array, ""]:
    """The mean share of units, up to a half, that can flip before recall ends below `threshold`.

    Each pattern's units flip in one random order, and bisection finds the edge along that path.
    """
    rows, level = as_patterns(patterns), as_scalar("threshold", threshold, -1, 1)
    return _radii(network, rows, as_one_key(key), level, dynamics, max_steps).mean()


def overlap_over_time(
    network: Network,
    patterns: ArrayLike,
    noise: ArrayLike,
    *,
    key: Array,
    steps: int,
    dynamics: Dynamics | None = None,
) -> Float[Array, "steps+1"]:
    """The mean overlap of noisy cues with their patterns, at the start and after each step."""
    rows, cues, key = _noisy_cues(patterns, noise, key)

    def observe(states: Array) -> Array:
        return paired_overlap(states, rows).mean()

    result = run(network, cues, dynamics, steps=steps, key=key, observe=observe)
    course = jnp.append(observe(cues), result.trace)
    return jnp.where(_is_invalid(result).any(), jnp.nan, course)


def share_reaching(overlaps: Float[Array, "cues"], threshold: ArrayLike) -> Float[Array, ""]:
    """The share of overlaps at `threshold` or above, or NaN if any is NaN."""
    level = as_scalar("threshold", threshold, -1, 1)
    share = divide((overlaps >= level).sum(), len(overlaps))
    return jnp.where(jnp.isnan(overlaps - level).any(), jnp.nan, share)


@eqx.filter_jit
def _radii(
    network: Network,
    rows: Array,
    key: Array,
    threshold: Array,
    dynamics: Dynamics | None,
    max_steps: int,
) -> Float[Array, "patterns"]:
    flip_key, key = jax.random.split(key)
    n_units = rows.shape[1]
    turns = shuffle_rows(flip_key, rows.shape).astype(float)

    def halve(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        returns, strays = bounds
        middle = jnp.maximum(jnp.floor((returns + strays) / 2), 0)
        cues = jnp.where(turns < middle[:, None], -rows, rows)
        ends = _overlaps(recall(network, cues, dynamics, key=key, max_steps=max_steps), rows)
        back = ends >= threshold
        return jnp.where(back, middle, returns) + 0 * ends, jnp.where(back, strays, middle)

    bounds = jnp.full(len(rows), -1.0, float), jnp.full(len(rows), n_units // 2 + 1.0, float)
    returns, _ = lax.fori_loop(0, (n_units // 2 + 1).bit_length(), halve, bounds)
    return jnp.maximum(returns, 0) / n_units + 0 * threshold


def _noisy_cues(patterns: ArrayLike, noise: ArrayLike, key: Array) -> tuple[Array, Array, Array]:
    """The patterns as spins, a cue for each, and a fresh key."""
    rows, (flip_key, key) = as_patterns(patterns), jax.random.split(as_one_key(key))
    return rows, flip(flip_key, rows, as_scalar("noise", noise, 0, 1)), key


def _is_invalid(result: Result) -> Bool[Array, "*batch"]:
    return result.status == Status.INVALID.value


def _overlaps(result: Result, rows: Int8[Array, "patterns units"]) -> Float[Array, "*batch"]:
    return jnp.where(_is_invalid(result), jnp.nan, paired_overlap(result.state, rows))
