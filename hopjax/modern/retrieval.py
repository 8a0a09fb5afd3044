"""The dynamics of modern networks: a state becomes its own field."""

from typing import Any, ClassVar, Self

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.keys import Keys
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.clamping import Clamps
from hopjax.core.driven import plus_input, split_input
from hopjax.core.dynamics import Carry, Dynamics, Outlook
from hopjax.core.engine.raw_fields import raw_fields
from hopjax.core.inputs.checks import as_scalar, require
from hopjax.core.network import Network
from hopjax.core.rest import Drift


class Retrieval(Dynamics):
    """q ← Xᵀ separation(β scores). It is the default of `Memory`.

    `recall` stops once no unit moves by more than `tolerance` times its scale, or by more than
    rounding. A `Memory`'s scale is 1/√β, the distance over which its weights change. `clamped` is
    True for entries that never change; one row, or a row for each cue.
    """

    stops_early: ClassVar[bool] = True

    tolerance: Float[Array, ""]
    clamped: Clamps | None

    def __init__(self, tolerance: ArrayLike = 1e-5, clamped: Any = None) -> None:
        self.tolerance = as_scalar("tolerance", tolerance, low=0)
        self.clamped = None if clamped is None else Clamps(clamped)

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        return (
            self
            if self.clamped is None
            else with_fields(self, clamped=self.clamped.for_call(shape))
        )

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        return super().outlook(steps, has_key)._replace(valid=self.tolerance >= 0)

    def init(self, network: Network, states: Float[Array, "cues units"]) -> Carry:
        require(
            not is_integer(states),
            "Retrieval moves real-valued states. For spins, use hj.Synchronous().",
        )
        return Carry(states)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        network, external = split_input(network)
        states = plus_input(raw_fields(network, carry.states), external)
        if self.clamped is not None:
            states = jnp.where(self.clamped.rows(network, states), carry.states, states)
        return carry._replace(states=states)

    def drift(self, network: Network, before: Carry, after: Carry, index: Int[Array, ""]) -> Drift:
        scales = network.unit_scales(after.states)
        return Drift(after.states - before.states, self.tolerance, scales)
