"""Recall of real-valued patterns, with any corruption and any test of success."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from hopjax.core.backend.arithmetic import dots
from hopjax.core.driver import recall
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_one_key, as_reals, require
from hopjax.core.network import Network
from hopjax.core.result import Status

Corrupt = Callable[[Array, Any], Any]
Success = Callable[[Any, Any], Bool[Array, "patterns"]]

_NEAR = 0.1  # of a pattern's length


class Recalled(NamedTuple):
    """For each pattern, how the recall of its cue ended. An invalid run gives NaN throughout.

    Attributes:
        success: 1 or 0.
        cosine: of the angle between the end and the pattern.
        error: the distance between them, as a fraction of the pattern's length.
    """

    success: Float[Array, "patterns"]
    cosine: Float[Array, "patterns"]
    error: Float[Array, "patterns"]


def recalled(
    network: Network,
    patterns: ArrayLike,
    corrupt: Corrupt | None = None,
    success: Success | None = None,
    *,
    key: Array,
    dynamics: Dynamics | None = None,
    max_steps: int = 1000,
) -> Recalled:
    """Corrupt each pattern, recall it, and judge the end.

    Args:
        corrupt: `corrupt(key, patterns)` gives the cues. By default they are the patterns.
        success: `success(ends, patterns)` gives True or False for each. By default an end succeeds
            with an `error` of at most 0.1.
        dynamics, max_steps: as in `hj.recall`.

    Example::

        noisy = lambda key, x: x + 0.5 * jax.random.normal(key, x.shape)
        hj.measure.recalled(memory, patterns, noisy, key=key).success.mean()
    """
    targets = as_reals("patterns", patterns)
    require(targets.ndim > 1, f"patterns has shape {targets.shape}. Give them on the first axis.")
    corrupt_key, key = jax.random.split(as_one_key(key))
    cues = targets if corrupt is None else corrupt(corrupt_key, targets)
    result = recall(network, cues, dynamics, key=key, max_steps=max_steps)
    require(
        jnp.shape(result.state) == targets.shape,
        f"Recall ended in shape {jnp.shape(result.state)}, but the patterns have shape "
        f"{targets.shape}.",
    )
    ends, rows = (
        jnp.reshape(one, (len(targets), -1)).astype(targets.dtype)
        for one in (result.state, targets)
    )
    lengths, gaps = jnp.linalg.norm(rows, axis=1), jnp.linalg.norm(ends - rows, axis=1)
    both = lengths * jnp.linalg.norm(ends, axis=1)
    cosine = dots(ends, rows) / jnp.where(both > 0, both, 1)
    error = jnp.where(gaps > 0, gaps / lengths, 0)
    passed = error <= _NEAR if success is None else jnp.asarray(success(result.state, targets))
    require(
        passed.dtype == bool and passed.shape == error.shape,
        f"success must give True or False for each pattern, not {passed.dtype} of shape "
        f"{passed.shape}.",
    )
    is_invalid = result.status == Status.INVALID.value
    return Recalled(
        *(
            jnp.where(is_invalid, jnp.nan, one.astype(error.dtype))
            for one in (passed, cosine, error)
        )
    )
