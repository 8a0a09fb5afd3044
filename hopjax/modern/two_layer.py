"""Krotov and Hopfield's (2021) network of feature units and memory units."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.backend.keys import Keys
from hopjax.core.backend.pytrees import filter_jit, with_fields
from hopjax.core.driven import split_input
from hopjax.core.dynamics import Carry
from hopjax.core.inputs.checks import as_reals, as_scalar, require
from hopjax.core.inputs.spins import require_units
from hopjax.core.network import Network
from hopjax.core.registry import register
from hopjax.core.rest import Drift
from hopjax.modern.lagrangians import Lagrangian
from hopjax.modern.layered import DenseSynapse, Lagrangians, Layer, LayeredNetwork
from hopjax.modern.retrieval import Retrieval

States = Float[Array, "*batch units"]


@register("two-layer")
class TwoLayer(Lagrangians):
    """The simplest layered network: features v and memory units h, joined by the patterns X.

    A layer's outputs are the gradient of its convex Lagrangian: g = ∇L_v(v) and f = ∇L_h(h).
    Each relaxes to its field, Xᵀf or Xg, which lowers E = (v·g − L_v) + (h·f − L_h) − f·Xg.
    A state is v followed by h. Given features alone, h starts at its field.

    With fast memory units, `LogSumExp(beta)` and `Power(2)` give `Memory`, and `Power(n)` and
    `Power(1)` give the energy of `DenseMemory`.

    Args:
        patterns: X, of shape (patterns, width).
        memory_lagrangian, feature_lagrangian: L_h and L_v.
    """

    patterns: Float[Array, "patterns width"]
    memory_lagrangian: Lagrangian
    feature_lagrangian: Lagrangian

    def __init__(
        self, patterns: ArrayLike, memory_lagrangian: Lagrangian, feature_lagrangian: Lagrangian
    ) -> None:
        self.patterns = as_reals("patterns", patterns).astype(float)
        shape = self.patterns.shape
        require(
            len(shape) == 2 and 0 not in shape,
            f"patterns must have shape (patterns, width), not {shape}.",
        )
        self.memory_lagrangian = Layer(memory_lagrangian, shape[0]).lagrangian
        self.feature_lagrangian = Layer(feature_lagrangian, shape[1]).lagrangian

    def graph(self) -> tuple[dict[str, Layer], list[DenseSynapse]]:
        n_patterns, width = self.patterns.shape[-2:]
        layers = {
            "features": Layer(self.feature_lagrangian, width),
            "memories": Layer(self.memory_lagrangian, n_patterns),
        }
        return layers, [DenseSynapse("memories", "features", self.patterns)]

    def gather(self, by_name: Mapping[str, Any]) -> tuple[Any, Any]:
        return by_name["features"], by_name["memories"]

    @property
    def n_units(self) -> int:
        return sum(self.patterns.shape[-2:])

    shaped = Network.shaped

    def as_states(self, values: ArrayLike, name: str = "states") -> States:
        states = as_reals(name, values).astype(self.patterns.dtype)
        n_patterns, width = self.patterns.shape[-2:]
        if states.shape[-1:] == (width,):
            padded = jnp.pad(states, [(0, 0)] * (states.ndim - 1) + [(0, n_patterns)])
            return jnp.concatenate([states, self.split(self.fields(padded))[1]], axis=-1)
        require_units(name, states.shape, self.n_units)
        return states

    def unit_scales(self, states: States) -> States:
        """A unit's own size, and what a pattern would typically give it."""
        squares = jnp.square(self.patterns)
        typical = jnp.concatenate([jnp.sqrt(squares.mean(0)), squares.mean(1)])
        return jnp.abs(states) + typical[None]

    def default_dynamics(self) -> "Layered":
        return Layered()

    def split(self, states: States) -> tuple[Array, Array]:
        """The features and the memory units."""
        width = self.patterns.shape[-1]
        return states[..., :width], states[..., width:]

    def fields(self, states: ArrayLike) -> States:
        """Xᵀf followed by Xg."""
        return _fields(self, self.as_states(states))


@filter_jit
def _fields(network: TwoLayer, states: States) -> States:
    """The velocity of the same layers with no leak. Adding the leak back would lose digits."""
    layers, synapses = network.graph()
    sealed = {name: with_fields(layer, leak=False) for name, layer in layers.items()}
    return LayeredNetwork(sealed, synapses).velocity(states)  # whose names sort in this order


def _as_two_layer(network: Network) -> TwoLayer:
    undriven, _ = split_input(network)
    if not isinstance(undriven, TwoLayer):
        raise TypeError(
            "Layered is the dynamics of hj.modern.TwoLayer. For other layered networks, use "
            "hj.continuous.Descent."
        )
    return undriven


class Layered(Retrieval):
    """The features, and then the memory units, go a fraction of the way to their fields.

    A rate is the step over the layer's time constant. A memory rate of 1 is the fast limit.

    Args:
        feature_rate, memory_rate: from 0.001 to 1.
        tolerance: as in `Retrieval`.
    """

    feature_rate: Float[Array, ""]
    memory_rate: Float[Array, ""]

    def __init__(
        self, feature_rate: ArrayLike = 0.2, memory_rate: ArrayLike = 1, tolerance: ArrayLike = 1e-5
    ) -> None:
        super().__init__(tolerance)
        self.feature_rate = as_scalar("feature_rate", feature_rate, 0.001, 1)
        self.memory_rate = as_scalar("memory_rate", memory_rate, 0.001, 1)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        split = _as_two_layer(network).split
        features, memories = split(carry.states)
        features += self.feature_rate * (split(network.fields(carry.states))[0] - features)
        halfway = jnp.concatenate([features, memories], axis=1)
        memories += self.memory_rate * (split(network.fields(halfway))[1] - memories)
        return carry._replace(states=jnp.concatenate([features, memories], axis=1))

    def drift(self, network: Network, before: Carry, after: Carry, index: Int[Array, ""]) -> Drift:
        drift = super().drift(network, before, after, index)
        features, memories = _as_two_layer(network).split(drift.distance)
        # Layers relax over 1/rate steps. Rounding is that of one step, so the allowance shrinks.
        rates = (
            jnp.full_like(features, self.feature_rate),
            jnp.full_like(memories, self.memory_rate),
        )
        return drift._replace(tolerance=self.tolerance * jnp.concatenate(rates, axis=1))
