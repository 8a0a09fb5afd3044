"""The projection rule, which holds correlated patterns where Hebb's rule does not."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int8

from hopjax.core.inputs.checks import is_concrete, on_device
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import are_spins, as_patterns
from hopjax.core.inputs.weights import as_bias, as_scale
from hopjax.core.networks.duals import rank_tolerance
from hopjax.core.networks.low_rank import LowRankNetwork
from hopjax.core.networks.stability import KeepsPatterns
from hopjax.core.registry import register
from hopjax.core.updates import Asynchronous


@register("projection")
class ProjectionNetwork(LowRankNetwork, KeepsPatterns):
    """Kept as an orthonormal basis of the patterns' span. See `projection`."""

    basis: Float[Array, "rank units"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(self, patterns: ArrayLike) -> None:
        self.pattern_bytes = as_patterns(patterns)
        require_memory(
            40 * self.pattern_bytes.size,
            f"The projection rule on patterns of shape {self.pattern_bytes.shape}",
            "Use fewer or smaller patterns.",
        )
        self.basis = _basis(self.pattern_bytes)
        self.bias, _ = as_bias(None, self.pattern_bytes.shape[1])
        self.scale = as_scale(
            1, is_concrete(self.pattern_bytes) or are_spins(self.pattern_bytes).all()
        )

    def factors(self) -> Float[Array, "rank units"]:
        return self.basis

    def default_dynamics(self) -> Asynchronous:
        return Asynchronous(tie="keep")  # so that patterns one unit apart both stay

    def add_patterns(self, patterns: ArrayLike) -> "ProjectionNetwork":
        new = as_patterns(patterns, self.n_units)
        return ProjectionNetwork(jnp.concatenate([self.pattern_bytes, new]))


def projection(patterns: ArrayLike) -> ProjectionNetwork:
    """W = Xᵀ(XXᵀ)⁺X with a zero diagonal: the projection onto the span of the patterns.

    No pattern's own field opposes it, however alike the patterns are. They may be repeated or
    linearly dependent. No N × N matrix is kept.
    """
    return ProjectionNetwork(patterns)


def _basis(patterns: Int8[Array, "patterns units"]) -> Float[Array, "rank units"]:
    """In float64 on the host if the patterns are concrete: near copies strain float32."""
    xp: Any = np if is_concrete(patterns) else jnp
    rows = xp.asarray(patterns).astype(float)
    tolerance = rank_tolerance(rows.dtype)
    if xp is not np or (basis := _basis_if_independent(rows)) is None:
        vectors, values, _ = xp.linalg.svd(rows.T, full_matrices=False)
        basis = xp.where((values > tolerance * values[0])[:, None], vectors.T, 0)
    # A unit that the span leaves free, as when two patterns differ there alone, has no weights.
    coupled = xp.square(basis).sum(0, keepdims=True) < 1 - tolerance
    return on_device(xp.where(coupled, basis, 0), float)


def _basis_if_independent(rows: np.ndarray) -> np.ndarray | None:
    """From the patterns' overlaps, which is quicker, where squaring them loses few digits."""
    if len(rows) > rows.shape[1]:
        return None
    values, vectors = np.linalg.eigh(rows @ rows.T)
    return (vectors / np.sqrt(values)).T @ rows if values[0] > 1e-4 * values[-1] else None
