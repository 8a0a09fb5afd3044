"""Two layers of ±1 units with weights only between them."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.core.backend.arithmetic import is_integer, matmul
from hopjax.core.dynamics import Dynamics
from hopjax.core.engine.pairwise_couplings import Columns
from hopjax.core.inputs.checks import as_numbers, is_concrete, require
from hopjax.core.inputs.weights import as_bias, as_scale, as_weights, rounding_of_rows, sizes
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.registry import register
from hopjax.core.updates import Alternating


@register("bipartite")
class BipartiteNetwork(PairwiseNetwork):
    """`weights[i, j]` joins left unit i and right unit j, both ways. A state, like the bias, is the
    left layer followed by the right.

    Its energy is −scale × lᵀWr − b·s, and its dynamics `hj.Alternating`.

    Args:
        bias: added to each unit's field, after the scale. One number, or one for each unit.
        scale: a factor on the weights, which is kept apart so that integers stay integers.
    """

    weights: Num[Array, "left right"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(
        self, weights: ArrayLike, bias: ArrayLike | None = None, scale: ArrayLike = 1
    ) -> None:
        matrix = as_numbers("weights", weights)
        require(
            matrix.ndim == 2 and matrix.size > 0,
            f"weights must have a row for each left unit and a column for each right one, "
            f"not shape {matrix.shape}.",
        )
        xp = np if is_concrete(matrix) else jnp
        reach = xp.concatenate([sizes(matrix).sum(1), sizes(matrix).sum(0)])
        self.weights, good_weights = as_weights(matrix, reach)
        self.bias, good_bias = as_bias(bias, sum(matrix.shape))
        self.scale = as_scale(scale, good_weights & good_bias)

    @property
    def n_left(self) -> int:
        """The size of the left layer."""
        return self.weights.shape[-2]

    def split(self, states: Num[Array, "*batch units"]) -> tuple[Array, Array]:
        """The left layer and the right."""
        return states[..., : self.n_left], states[..., self.n_left :]

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        left, right = self.split(states)
        return jnp.concatenate([matmul(right, self.weights.T), matmul(left, self.weights)], -1)

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return self.raw_fields(outputs)

    def raw_matrix(self) -> Num[Array, "target source"]:
        n_left, n_right = self.weights.shape
        corner = jnp.pad(self.weights, ((0, n_right), (n_left, 0)))
        return corner + corner.T

    def raw_rounding(self) -> Float[Array, "units"] | float:
        if is_integer(self.weights):
            return 0.0
        return jnp.concatenate([rounding_of_rows(self.weights), rounding_of_rows(self.weights.T)])

    def is_symmetric(self) -> bool:
        return True

    def couplings(self, n_cues: int) -> Columns:
        return Columns(self.raw_matrix())

    def default_dynamics(self) -> Dynamics:
        return Alternating()
