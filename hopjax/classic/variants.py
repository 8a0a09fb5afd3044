"""Hebb's rule with one change: for sparse patterns, or with limited or missing weights."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool

from hopjax.classic.hebb import hebbian
from hopjax.classic.learned import LearnedNetwork, Patterns, as_lesson
from hopjax.core.backend.arithmetic import matmul
from hopjax.core.backend.cpu import as_one_kernel, get
from hopjax.core.backend.keys import random_halves
from hopjax.core.inputs.checks import as_one_key, as_portion, as_scalar, require
from hopjax.core.inputs.spins import are_spins, widened
from hopjax.core.networks.dense import DenseNetwork
from hopjax.core.networks.pairwise import PairwiseNetwork

_HIGHEST_LIMIT = 2**15 - 2


def covariance(patterns: ArrayLike, activity: ArrayLike | None = None) -> LearnedNetwork:
    """w_ij = Σ (x_i − m)(x_j − m) / (N (1 − m²)), for patterns with few units on.

    m = 2 × activity − 1, where `activity` is by default the patterns' own fraction of units on. The
    field is Σ w_ij (s_j − m) + m, which puts the threshold halfway between on and off (after
    Tsodyks and Feigel'man 1988). At an activity of ½ this is Hebb's rule.
    """
    share = None if activity is None else as_scalar("activity", activity, 0, 1)
    return _covariance(as_lesson(patterns), share)


@jax.jit
def _covariance(patterns: Patterns, activity: Array | None) -> LearnedNetwork:
    rows = patterns.astype(float)
    mean = rows.mean() if activity is None else 2 * activity - 1
    centred, scale = rows - mean, 1 / (rows.shape[1] * jnp.maximum(1 - mean**2, 1e-6))
    sums = matmul(centred.sum(1), centred) - jnp.square(centred).sum(0)
    # Hebb's sums come from counting bits, which is quicker than a product, and are then centred.
    shifts = mean * (rows.sum(0) - len(rows) * mean / 2)
    weights = hebbian(patterns).raw_matrix().astype(float) - (shifts[:, None] + shifts[None])
    return LearnedNetwork(patterns, weights, mean * (1 - scale * sums), scale)


def willshaw(patterns: ArrayLike, threshold: ArrayLike | None = None) -> DenseNetwork:
    """w_ij is 1 if units i and j are ever on together (Willshaw, Buneman and Longuet-Higgins 1969).

    A unit's field is the number of units that are on and joined to it, itself included, less
    `threshold` − ½. That is by default the fewest units on in any pattern. From a part of a
    pattern, recall with `hj.KWinners`, or take one synchronous step with it set to the number of
    units given.
    """
    rows = as_lesson(patterns)
    is_on = rows > 0
    joined = (matmul(is_on.T, is_on, bound=len(rows)) > 0).astype(jnp.int8)
    level = (
        is_on.sum(1).min().astype(float)
        if threshold is None
        else as_scalar("threshold", threshold, 0)
    )
    bias = joined.sum(1).astype(float) / 2 - level + 0.5
    return DenseNetwork(joined, bias, jnp.where(are_spins(rows).all(), 0.5, jnp.nan))


def clipped(patterns: ArrayLike, limit: ArrayLike = 1) -> LearnedNetwork:
    """Hebb's integer weights, cut off at ±limit, over N. A limit of 1 keeps only the signs."""
    return _clipped(as_lesson(patterns), *_as_limit(limit))


@jax.jit
def _clipped(patterns: Patterns, limit: Array, valid: Bool[Array, ""]) -> LearnedNetwork:
    sums = hebbian(patterns).raw_matrix()
    weights = jnp.clip(sums, -limit.astype(sums.dtype), limit.astype(sums.dtype)).astype(jnp.int16)
    return LearnedNetwork(patterns, weights, scale=1 / len(weights), valid=valid)


def bounded(patterns: ArrayLike, limit: ArrayLike | None = None) -> LearnedNetwork:
    """Hebb's rule with the weights cut off at ±limit after each pattern (Parisi 1986).

    It never fails as a whole: it holds the latest patterns and forgets the rest. The default limit
    is 0.35 √N.
    """
    rows = as_lesson(patterns)
    default = max(1, round(0.35 * rows.shape[1] ** 0.5))
    return _bounded(rows, *_as_limit(default if limit is None else limit))


@jax.jit
def _bounded(patterns: Patterns, limit: Array, valid: Bool[Array, ""]) -> LearnedNetwork:
    rows, n_units, edge = patterns.astype(jnp.int16), patterns.shape[1], limit.astype(jnp.int16)

    def weights_into(unit: Array) -> Array:
        def learn(number: Array, weights: Array) -> Array:
            x = get(rows, number)
            return jnp.clip(weights + get(x, unit) * x, -edge, edge)

        return lax.fori_loop(jnp.int32(0), jnp.int32(len(rows)), learn, 0 * rows[0])

    # A CPU finishes one unit's weights while they are in its cache.
    units = jnp.arange(n_units, dtype=jnp.int32)
    weights = lax.platform_dependent(
        cpu=lambda: as_one_kernel(lambda zero: lax.map(weights_into, zero + units)),
        default=lambda: jax.vmap(weights_into)(units),
    )
    return LearnedNetwork(patterns, weights, scale=1 / n_units, valid=valid)


def _as_limit(limit: ArrayLike) -> tuple[Array, Array]:
    whole, valid = as_portion("limit", limit, _HIGHEST_LIMIT)
    require(whole > 0, "limit must be at least 1.")
    return whole, valid & (whole > 0)


def diluted(
    patterns: ArrayLike,
    keep: ArrayLike = 0.5,
    *,
    key: Array,
    rule: Callable[[Patterns], PairwiseNetwork] = hebbian,
) -> LearnedNetwork:
    """The weights of `rule`, with each pair of units left joined with probability `keep`. They are
    divided by `keep`, so that fields keep their size."""
    rows, probability = as_lesson(patterns), as_scalar("keep", keep, 0.001, 1)
    return _diluted(rows, rule(widened(rows)), probability, as_one_key(key))


@jax.jit
def _diluted(
    patterns: Patterns, network: PairwiseNetwork, keep: Array, key: Array
) -> LearnedNetwork:
    n_units = network.n_units
    kept = random_halves(key, 0, (n_units, n_units)) < 2 * keep - 1
    weights = jnp.where(
        jnp.where(jnp.tri(n_units, dtype=bool), kept, kept.T), network.raw_matrix(), 0
    )
    converged = getattr(network, "converged", True)
    return LearnedNetwork(patterns, weights, network.bias, network.scale / keep, converged)
