"""The dynamics of modern networks: a state becomes its own field."""

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.arithmetic import is_whole
from hopjax.core.checks import as_scalar, require
from hopjax.core.dynamics import Carry, Dynamics, Flags, Outlook
from hopjax.core.keys import Keys
from hopjax.core.network import Network


class Retrieval(Dynamics):
    """q ← Xᵀ separation(β scores). It is the default of `Memory`.

    `recall` stops once no entry moves by more than `tolerance` times the largest entry that the
    state has had since its first update.
    """

    tolerance: Float[Array, ""]

    def __init__(self, tolerance: ArrayLike = 1e-5) -> None:
        self.tolerance = as_scalar("tolerance", tolerance, low=0)

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return Outlook(valid=self.tolerance >= 0)

    def init(self, network: Network, states: Float[Array, "cues units"]) -> Carry:
        require(not is_whole(states), "This dynamics moves real states. Use hj.Synchronous().")
        return Carry(states, jnp.zeros_like(states[:, 0]))

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        return carry._replace(states=network.raw_fields(carry.states))

    def advance(
        self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys, running: Flags
    ) -> tuple[Carry, Flags]:
        after = self.step(network, carry, index, key).states
        size = jnp.maximum(carry.cache, jnp.abs(after).max(1))
        moved = jnp.abs(after - carry.states).max(1) > self.tolerance.astype(size.dtype) * size
        return Carry(jnp.where(running[:, None], after, carry.states), size), running & moved
