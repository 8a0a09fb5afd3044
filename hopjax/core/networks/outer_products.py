"""Weighted outer products of real vectors, with no N × N matrix."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.core.backend.arithmetic import matmul, without_diagonal
from hopjax.core.backend.cpu import VECTOR
from hopjax.core.engine.choice import stands_in
from hopjax.core.engine.pairwise_couplings import Columns, Overlaps
from hopjax.core.inputs.checks import as_reals, is_concrete, require
from hopjax.core.inputs.weights import as_bias, as_scale, rounding
from hopjax.core.networks.low_rank import is_worth_a_matrix
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.registry import register


@register("outer products")
class OuterProducts(PairwiseNetwork):
    """w_ij = scale × Σ_p c_p x_i^p x_j^p for i ≠ j: Hebb's rule for any real vectors.

    Args:
        vectors: the x, of shape (vectors, units), such as the means of classes of examples.
        weights: the c, as one number or one for each vector, of either sign.
        bias: added to each unit's field, after the scale. One number, or one for each unit.
        scale: 1/N by default.
    """

    vectors: Float[Array, "rank units"]
    weights: Float[Array, "rank"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(
        self,
        vectors: ArrayLike,
        weights: ArrayLike = 1.0,
        bias: ArrayLike | None = None,
        scale: ArrayLike | None = None,
    ) -> None:
        self.vectors = as_reals("vectors", vectors, squared=True)
        factors = as_reals("weights", weights)
        shape = self.vectors.shape
        require(
            len(shape) == 2 and 0 not in shape,
            f"vectors must have shape (vectors, units), not {shape}.",
        )
        require(
            factors.shape in ((), shape[:1]),
            f"Give one weight, or one for each of {shape[0]} vectors.",
        )
        self.weights = jnp.broadcast_to(factors.astype(self.vectors.dtype), shape[:1])
        self.bias, valid = as_bias(bias, shape[1])
        if not is_concrete((self.vectors, factors)):
            valid &= jnp.isfinite(self._outputs()).all()
        self.scale = as_scale(1 / shape[1] if scale is None else scale, valid)

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        total = matmul(matmul(states, self.vectors.T), self._outputs())
        return total - jnp.broadcast_to(self._diagonal(), total.shape) * states.astype(total.dtype)

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return self.raw_fields(outputs)

    def raw_rounding(self) -> Float[Array, "units"]:
        """For a state that matches one vector, and meets the others by chance."""
        vectors, outputs = lax.stop_gradient((jnp.abs(self.vectors), jnp.abs(self._outputs())))
        matched = (outputs * vectors.sum(1, keepdims=True)).max(0)
        return rounding(matched + matmul(jnp.linalg.norm(vectors, axis=1), outputs))

    def is_symmetric(self) -> bool:
        return True

    def raw_matrix(self) -> Float[Array, "target source"]:
        return without_diagonal(matmul(self._outputs().T, self.vectors))

    def couplings(self, n_cues: int) -> Columns | Overlaps:
        rank, n_units = self.vectors.shape
        if is_worth_a_matrix(rank, n_units, n_cues) and stands_in(self, "raw_matrix", "raw_fields"):
            return Columns(self.raw_matrix().T)
        padding = (0, 0), (0, -len(self.vectors) % VECTOR)
        return Overlaps(
            jnp.pad(self.vectors.T, padding), self._diagonal(), jnp.pad(self._outputs().T, padding)
        )

    def _outputs(self) -> Float[Array, "rank units"]:
        return self.weights[:, None] * self.vectors

    def _diagonal(self) -> Float[Array, "units"]:
        return (self._outputs() * self.vectors).sum(0)
