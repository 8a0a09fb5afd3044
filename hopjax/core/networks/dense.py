"""A network given by its full weight matrix."""

from typing import Any

from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.core.backend.accelerators import transposed
from hopjax.core.backend.arithmetic import matmul
from hopjax.core.engine.pairwise_couplings import Columns
from hopjax.core.inputs.checks import as_numbers, require
from hopjax.core.inputs.weights import (
    as_bias,
    as_scale,
    as_weights,
    is_symmetric_matrix,
    rounding_of_rows,
    sizes,
)
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.registry import register


@register("dense")
class DenseNetwork(PairwiseNetwork):
    """Any weights: h_i = scale × Σ_j weights[i, j] s_j + bias_i. A diagonal is kept and used.

    Args:
        weights: entry [i, j] acts from unit j on unit i. Integers keep every sign and tie exact.
        bias: one number, or one for each unit.
        scale: a factor on the weights, such as 1/N, which is kept apart so that they stay integers.
    """

    weights: Num[Array, "target source"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(
        self, weights: ArrayLike, bias: ArrayLike | None = None, scale: ArrayLike = 1
    ) -> None:
        matrix = as_numbers("weights", weights)
        require(
            matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] > 0,
            f"weights must be a square matrix of one unit or more, not shape {matrix.shape}. "
            "To store patterns, use hj.classic.hebbian(patterns).",
        )
        self.weights, good_weights = as_weights(matrix, sizes(matrix).sum(1))
        self.bias, good_bias = as_bias(bias, len(matrix))
        self.scale = as_scale(scale, good_weights & good_bias)

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        return matmul(states, transposed(self.weights))

    def raw_matrix(self) -> Num[Array, "target source"]:
        return self.weights

    def raw_rounding(self) -> Float[Array, "units"] | float:
        return rounding_of_rows(self.weights)

    def is_symmetric(self) -> Any:
        return is_symmetric_matrix(self.weights)

    def self_couplings(self) -> Float[Array, "units"]:
        return self.scale * self.weights.diagonal().astype(self.scale.dtype)

    def couplings(self, n_cues: int) -> Columns:
        return Columns(transposed(self.weights))
