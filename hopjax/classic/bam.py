"""Kosko's (1988) bidirectional associative memory, and its pseudo-inverse form."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Num

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.driver import recall
from hopjax.core.inputs.checks import require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import are_spins, as_patterns, as_spins, require_units, spin_dtype
from hopjax.core.inputs.weights import as_bias, as_scale, require_fields_fit
from hopjax.core.networks.bipartite import BipartiteNetwork
from hopjax.core.networks.duals import dual_patterns
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.stability import KeepsPatterns
from hopjax.core.registry import register
from hopjax.core.result import Result
from hopjax.core.updates import Alternating


class _Pairs(KeepsPatterns):
    """A memory of pairs, each kept as one state."""

    def split(self: Any, states: Num[Array, "*batch units"]) -> tuple[Array, Array]:
        """The left side and the right."""
        return BipartiteNetwork.split(self, states)

    def recall(
        self: Any,
        left: ArrayLike | None = None,
        right: ArrayLike | None = None,
        *,
        max_steps: int = 1000,
    ) -> Result:
        """Go back and forth from cues for one side. The other side starts with every unit on."""
        require((left is None) != (right is None), "Give cues for one side: left= or right=.")
        side, given = ("left", left) if right is None else ("right", right)
        turn = 1 if side == "left" else -1
        cues = as_spins(given, side)  # type: ignore[arg-type]
        n_given, n_sought = (self.n_left, self.n_units - self.n_left)[::turn]
        require_units(side, cues.shape, n_given)
        layers = cues, jnp.ones((*cues.shape[:-1], n_sought), jnp.int8)
        states = jnp.concatenate(layers[::turn], axis=-1).astype(spin_dtype(given))
        return recall(self, states, Alternating(side), max_steps=max_steps)


def _as_pairs(left: ArrayLike, right: ArrayLike) -> tuple[Array, Array]:
    x, y = as_patterns(left), as_patterns(right)
    require(len(x) == len(y), f"There are {len(x)} left patterns and {len(y)} right. Pair them.")
    return x, y


@register("bidirectional")
class BidirectionalMemory(BipartiteNetwork, _Pairs):
    """M = Σ x yᵀ over pairs of patterns, with the scale 1/√(left × right). Its energy is −xᵀMy.

    `patterns` holds each pair as one state, and `split` parts a state into its two sides.
    """

    def __init__(self, left: ArrayLike, right: ArrayLike) -> None:
        x, y = _as_pairs(left, right)
        n_weights = x.shape[1] * y.shape[1]
        require_memory(12 * n_weights, f"{n_weights:,} weights", "Use smaller patterns.")
        self.pattern_bytes = as_patterns(jnp.concatenate([x, y], axis=1))
        require_fields_fit(self.pattern_bytes)
        self.weights = matmul(x.T, y, bound=len(x))
        self.bias, _ = as_bias(None, self.pattern_bytes.shape[1])
        self.scale = as_scale(n_weights**-0.5, are_spins(self.pattern_bytes).all())

    def add_patterns(self, patterns: ArrayLike) -> "BidirectionalMemory":
        new = as_patterns(patterns, self.n_units)
        return BidirectionalMemory(*self.split(jnp.concatenate([self.pattern_bytes, new])))


@register("bidirectional projection")
class BidirectionalProjection(PairwiseNetwork, _Pairs):
    """The pseudo-inverse rule for pairs: x X⁺ Y acts on the right, and y Y⁺ X on the left.

    It holds any pairs whose sides are each linearly independent, however alike they are. It is
    asymmetric, and so has no energy. It is used as `BidirectionalMemory` is.
    """

    duals: Float[Array, "pairs units"]
    n_left: int = eqx.field(static=True)
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(self, left: ArrayLike, right: ArrayLike) -> None:
        x, y = _as_pairs(left, right)
        self.pattern_bytes, self.n_left = as_patterns(jnp.concatenate([x, y], axis=1)), x.shape[1]
        self.duals = jnp.concatenate([dual_patterns(x), dual_patterns(y)], axis=1)
        self.bias, _ = as_bias(None, self.pattern_bytes.shape[1])
        self.scale = as_scale(1, are_spins(self.pattern_bytes).all())

    def default_dynamics(self) -> Alternating:
        return Alternating()

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        sides, duals, patterns = (
            self.split(rows) for rows in (states, self.duals, self.pattern_bytes)
        )
        answers = [
            matmul(matmul(sides[side], duals[side].T), patterns[1 - side]) for side in (1, 0)
        ]
        return jnp.concatenate(answers, axis=-1)

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return self.raw_fields(outputs)

    def add_patterns(self, patterns: ArrayLike) -> "BidirectionalProjection":
        new = as_patterns(patterns, self.n_units)
        return BidirectionalProjection(*self.split(jnp.concatenate([self.pattern_bytes, new])))
