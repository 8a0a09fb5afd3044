"""Whether patterns are fixed points."""

from typing import Any

import equinox as eqx
import jax
from jaxtyping import Array, ArrayLike, Bool

from hopjax.core.driver import recall
from hopjax.core.dynamics import Dynamics
from hopjax.core.network import Network
from hopjax.core.spins import as_patterns


def stability(
    network: Network, patterns: ArrayLike, dynamics: Dynamics | None = None
) -> Bool[Array, "patterns"]:
    """Whether each pattern is a fixed point: no unit of it wants to flip."""
    # No step is taken, so the key only satisfies dynamics that would need one.
    rows = as_patterns(patterns)
    return recall(network, rows, dynamics, key=jax.random.key(0), max_steps=0).converged


class KeepsPatterns(eqx.Module):
    """For a network that keeps its `patterns`, and so can say whether it holds them."""

    @property
    def stable(self: Any) -> Bool[Array, "patterns"]:
        """Whether each pattern is a fixed point of the network's own dynamics."""
        return stability(self, self.patterns)
