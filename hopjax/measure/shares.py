"""How often recall ends in each kind of state."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hopjax.core.backend.ratios import divide
from hopjax.core.driver import recall
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_count, as_one_key
from hopjax.core.inputs.spins import as_patterns
from hopjax.core.network import Network
from hopjax.core.networks.stability import Encoding
from hopjax.core.result import Status
from hopjax.ensemble.statistics import wilson
from hopjax.measure.attractors import census
from hopjax.measure.ends import End, classify
from hopjax.patterns import random


class Shares(NamedTuple):
    """The fraction of starts that reach each `End`, with its 95% interval."""

    share: Float[Array, "kinds"]
    low: Float[Array, "kinds"]
    high: Float[Array, "kinds"]


def end_shares(
    network: Network,
    patterns: ArrayLike,
    *,
    key: Array,
    starts: int = 1000,
    dynamics: Dynamics | None = None,
    threshold: ArrayLike = 0.9,
    max_steps: int = 1000,
) -> Shares:
    """Where random starts end, each with its own update order. Index a field by an `End`.

    The intervals are Wilson's, for this one network. It works under `jit` and `vmap`.

    Args:
        dynamics, max_steps: as in `hj.recall`.
        threshold: as in `classify`.
    """
    encoding = Encoding(network, patterns)
    patterns = as_patterns(patterns, network.n_units)
    (start_key, key), count = jax.random.split(as_one_key(key)), as_count("starts", starts, 1)
    cues = encoding.states(random(start_key, count, network.n_units, jnp.int8))
    result = recall(network, cues, dynamics, key=jax.random.split(key, count), max_steps=max_steps)
    kinds = classify(encoding.spins(result.state), patterns, threshold).kind
    kinds = jnp.where(result.converged, kinds, End.UNSETTLED.value)
    counts = jnp.bincount(kinds, length=len(End))
    # Intervals are looked up, since compiled code could round them differently each time.
    low, high = (
        jnp.asarray(ends, float)[counts] for ends in wilson(np.arange(count + 1) / count, count)
    )
    invalid = (result.status == Status.INVALID.value).any()
    return Shares(
        *(jnp.where(invalid, jnp.nan, part) for part in (divide(counts, count), low, high))
    )


def exact_end_shares(
    network: Network,
    patterns: ArrayLike,
    dynamics: Dynamics | None = None,
    threshold: ArrayLike = 0.9,
) -> Float[np.ndarray, "kinds"]:
    """The same fractions over every start, from the `census` of up to 24 units in a fixed order."""
    attractors = census(network, dynamics)
    kinds = np.where(
        attractors.period == 1, classify(attractors.state, patterns, threshold).kind, End.UNSETTLED
    )
    return np.bincount(kinds, attractors.basin, len(End)) / 2**network.n_units
