"""Hebb's rule."""

from typing import Any

from jaxtyping import ArrayLike

from hopjax.classic.graphs import on_graph
from hopjax.core.inputs.checks import require
from hopjax.core.networks.low_rank import HebbianNetwork
from hopjax.core.networks.outer_products import OuterProducts


def hebbian(
    patterns: ArrayLike,
    scale: ArrayLike | None = None,
    count: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    *,
    graph: Any = None,
    weights: ArrayLike | None = None,
) -> Any:
    """w_ij = scale × Σ_p x_i^p x_j^p for i ≠ j (Hopfield 1982), kept as the patterns themselves.

    Args:
        patterns: shape (patterns, units), as ±1, 0/1 or booleans.
        scale: 1/N by default, as in the literature on temperatures. 1 gives integers.
        count: store only the first so many. It may be traced, so a sweep over load compiles once.
        bias: added to each unit's field, after the scale.
        graph: a SciPy sparse matrix, whose non-zero entry [i, j] is an edge from unit j to unit i.
            The result is a `SparseNetwork` with weights on those edges alone.
        weights: a factor on each pattern's term, of either sign. The result is `OuterProducts`.
    """
    network = HebbianNetwork(patterns, scale, count, bias)
    if graph is not None:
        require(weights is None, "Give graph or weights. For both, add a network for each weight.")
        return on_graph(network, graph)
    if weights is None:
        return network
    return OuterProducts(network.factors(), weights, network.bias, network.scale)
