"""The contract of a network: it says what field each unit feels."""

from abc import abstractmethod
from typing import Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Num

from hopjax.core.inputs.checks import require
from hopjax.core.inputs.spins import are_spins, as_spins, require_units, widened
from hopjax.core.known_energies import known_or

STACKED = "This is a stack of networks. Use it under jax.vmap."


class Network(eqx.Module):
    """A subclass gives `n_units` and `fields`. All else is optional, and assumes ±1 units.

    Spins reach `fields` and `energy` as int32. For fast asynchronous updates, see `Couplings`.
    """

    @property
    @abstractmethod
    def n_units(self) -> int:
        """The length of a state."""

    @abstractmethod
    def fields(self, states: Num[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        """The field on each unit."""

    def energy(self, states: Num[Array, "*batch units"]) -> Float[Array, "*batch"]:
        """The energy of each state, where the network has one."""
        raise ValueError(f"{type(self).__name__} has no energy. Give it an energy method.")

    def add_patterns(self, patterns: ArrayLike) -> "Network":
        """The network that storing the old and new patterns at once would give."""
        raise ValueError(
            f"{type(self).__name__} does not keep its patterns, so it cannot take more. "
            "Apply the learning rule to all the patterns instead."
        )

    def default_dynamics(self) -> Any:
        """What `recall` and `run` use when given no dynamics. None means `Asynchronous()`."""
        return None

    # The state space.

    def as_states(self, values: ArrayLike, name: str = "states") -> Num[Array, "*batch units"]:
        """A user's array in this network's own form. Raises on bad shapes and concrete values."""
        require(not self.is_stack, STACKED)
        states = as_spins(values, name)
        require_units(name, states.shape, self.n_units)
        return states

    def shaped(self, states: Num[Array, "*batch units"]) -> Any:
        """States as users give and get them. It undoes an `as_states` that flattens a PyTree."""
        return states

    def accepts(self, states: Num[Array, "*batch units"]) -> Bool[Array, "*batch"]:
        """False where a traced state, or the network itself, is one that would have raised."""
        return are_spins(states)

    def unit_scales(self, states: Float[Array, "cues units"]) -> Float[Array, "cues units"]:
        """For real-valued units: the distance of which a tolerance is a fraction."""
        return jnp.abs(states)

    @property
    def has_spins(self) -> bool:
        """Whether states are ±1, as they are unless a subclass gives `as_states`."""
        return type(self).as_states is Network.as_states

    @property
    def is_structured(self) -> bool:
        """Whether users' states are other than rows of units."""
        return type(self).shaped is not Network.shaped

    @property
    def is_stack(self) -> bool:
        """Whether this is several networks, as `vmap` returns them."""
        return False


def require_network(network: Any) -> None:
    """Refuse anything but a network, such as a bare weight matrix."""
    if not isinstance(network, Network):
        raise TypeError(
            f"Expected a network, not {type(network).__name__}. "
            "Build one with hj.classic.hebbian(patterns) or hj.DenseNetwork(weights)."
        )


def energy(network: Network, states: ArrayLike) -> Float[Array, "*batch"]:
    """The energy of each state. For pairwise networks, −½ Σ w_ij s_i s_j − Σ b_i s_i.

    A network with no energy raises, or gives NaN if that is known only inside compiled code.
    """
    require_network(network)

    def compute() -> Array:
        return network.energy(network.shaped(widened(network.as_states(states))))

    return known_or(compute, network, states)


def add_patterns(network: Network, patterns: ArrayLike) -> Network:
    """A new network that holds `patterns` as well, as if all had been stored at once."""
    require_network(network)
    return network.add_patterns(patterns)
