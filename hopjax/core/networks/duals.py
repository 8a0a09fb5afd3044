"""The pseudo-inverse of some patterns, for rules that map each to a target of its own."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int8

from hopjax.core.inputs.checks import is_concrete, on_device

_RANK_TOLERANCE = 100  # singular values under so many last places of the largest are only rounding


def rank_tolerance(dtype: Any) -> float:
    """The fraction of the largest singular value below which another counts as zero."""
    return max(1e-10, _RANK_TOLERANCE * float(np.finfo(dtype).eps))


def dual_patterns(patterns: Int8[Array, "patterns units"]) -> Float[Array, "patterns units"]:
    """Rows whose products with independent patterns are the identity. In float64 if concrete."""
    xp: Any = np if is_concrete(patterns) else jnp
    rows = xp.asarray(patterns).astype(float)
    return on_device(xp.linalg.pinv(rows, rtol=rank_tolerance(rows.dtype)).T, float)
