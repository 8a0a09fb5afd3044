"""Whether patterns are fixed points."""

from typing import Any

import equinox as eqx
import jax
from jaxtyping import Array, ArrayLike, Bool

from hopjax.core.arithmetic import is_whole
from hopjax.core.driver import recall
from hopjax.core.dynamics import Dynamics
from hopjax.core.network import Network, require_network
from hopjax.core.spins import as_patterns, paired_overlap


def stability(
    network: Network, patterns: ArrayLike, dynamics: Dynamics | None = None
) -> Bool[Array, "patterns"]:
    """Whether each pattern is a fixed point: no unit of it wants to flip.

    Real-valued units must come to rest with the pattern's signs.
    """
    require_network(network)
    rows, key = as_patterns(patterns), jax.random.key(0)  # for dynamics that would need one
    if is_whole(network.as_states(rows)):
        return recall(network, rows, dynamics, key=key, max_steps=0).converged
    result = recall(network, rows, dynamics, key=key)
    return result.converged & (paired_overlap(result.state, rows) == 1)


class KeepsPatterns(eqx.Module):
    """For a network that keeps its `patterns`, and so can say whether it holds them."""

    @property
    def stable(self: Any) -> Bool[Array, "patterns"]:
        """Whether each pattern is a fixed point of the network's own dynamics."""
        return stability(self, self.patterns)
