"""The weights of a tour network, computed from their structure. Unit [city, position] is on if
that city is visited at that position; a state holds this matrix row by row."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.inputs.checks import as_reals, as_scalar, is_concrete
from hopjax.core.inputs.weights import as_bias, as_scale
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.registry import register
from hopjax.tsp.instances import Instance, as_instance, require_size, require_square

Grid = Float[Array, "*batch cities positions"]


class DistanceTable(eqx.Module):
    """The distances, and whether one product serves for both directions."""

    distances: Float[Array, "cities cities"]
    symmetric: bool = eqx.field(static=True)

    def costs(self, before: Grid, after: Grid) -> Grid:
        """What it costs each city to come between the cities `before` and `after` a position."""
        if self.symmetric:
            return matmul(self.distances, before + after)
        return matmul(self.distances.T, before) + matmul(self.distances, after)


register("tour legs")(DistanceTable)  # the name in saved networks


def as_distance_table(instance: Instance | DistanceTable | ArrayLike) -> DistanceTable:
    """Distances on the device, with a zero diagonal. They may be traced."""
    if isinstance(instance, DistanceTable):
        return instance
    if is_concrete(instance):
        given = as_instance(instance).distances
        return DistanceTable(as_reals("distances", given), np.array_equal(given, given.T))
    distances = as_reals("distances", instance)  # type: ignore[arg-type]
    require_square(distances.shape)
    require_size(len(distances))
    distances = jnp.where(distances < 0, jnp.nan, distances)
    return DistanceTable(jnp.where(jnp.eye(len(distances), dtype=bool), 0, distances), False)


@register("tour")
class TourWeights(PairwiseNetwork):
    """Hopfield and Tank's n² × n² weights, at the cost of one n × n product:

    w = −A δ_XY (1 − δ_ij) − B δ_ij (1 − δ_XY) − C − D d_XY (δ_j,i+1 + δ_j,i−1)

    from city Y at position j to city X at position i. An edge is charged in its own direction.
    Give it to `hj.continuous.GradedNetwork` with the logistic sigmoid.
    """

    table: DistanceTable = eqx.field(metadata={"saved_as": "legs"})
    penalties: Float[Array, "4"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(
        self,
        instance: Instance | DistanceTable | ArrayLike,
        A: ArrayLike,
        B: ArrayLike,
        C: ArrayLike,
        D: ArrayLike,
    ) -> None:
        self.table = as_distance_table(instance)
        named = zip("ABCD", (A, B, C, D), strict=True)
        self.penalties = jnp.stack([as_scalar(name, value, low=0) for name, value in named])
        self.bias, _ = as_bias(None, self.table.distances.size)
        self.scale = as_scale(1)

    def is_symmetric(self) -> Any:
        return True

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return self.graded_fields(states)

    def graded_fields(self, outputs: Num[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        distances = self.table.distances
        grid = outputs.astype(distances.dtype).reshape(*outputs.shape[:-1], *distances.shape)
        A, B, C, D = self.penalties.astype(distances.dtype)
        rows, columns = grid.sum(-1, keepdims=True), grid.sum(-2, keepdims=True)
        crowding = A * (rows - grid) + B * (columns - grid) + C * rows.sum(-2, keepdims=True)
        travel = self.table.costs(jnp.roll(grid, 1, -1), jnp.roll(grid, -1, -1))
        return -(crowding + D * travel).reshape(outputs.shape)
