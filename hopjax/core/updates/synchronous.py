"""Little dynamics: all units at once."""

from typing import Any, ClassVar

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int

from hopjax.core.dynamics import Carry
from hopjax.core.engine.orbits import Orbits, orbits_of
from hopjax.core.engine.raw_fields import raw_fields
from hopjax.core.engine.stepper import Step, Stepper
from hopjax.core.inputs.schedules import Schedule
from hopjax.core.network import Network
from hopjax.core.updates.spins import Conditions, KeptTies, SpinDynamics, Spins, decide


class _AlongOrbits(KeptTies):
    """Also takes the short cuts that a network knows."""

    def leap(self, step: Step, carry: Carry, n_steps: Int[Array, ""]) -> Carry | None:
        states = _orbits(step).leap(carry.states.astype(jnp.int8), n_steps, step.dynamics.tie)
        return None if states is None else Carry(states.astype(carry.states.dtype))

    def known_period(self, step: Step, carry: Carry) -> Int[Array, "cues"] | None:
        return _orbits(step).known_period(carry.states.astype(jnp.int8))


def _orbits(step: Step) -> Any:
    is_free = step.external is None and step.dynamics.clamped is None
    return orbits_of(step.network) if is_free else Orbits()


class Synchronous(SpinDynamics):
    """Little dynamics (Little 1974). Every unit at once takes +1 with probability
    1 / (1 + exp(−2h/T)): at T = 0, the sign of h.

    Args:
        temperature: a number, an array that broadcasts over the batch axes, or a function of the
            step such as an optax schedule.
        tie: what a zero field gives at zero temperature: "up", "down" or "keep".
        clamped: True for units that never change; one row, or a row for each cue.
    """

    fast_path: ClassVar[type[Stepper]] = _AlongOrbits

    def __init__(
        self,
        temperature: ArrayLike | Schedule = 0.0,
        tie: str = "up",
        clamped: ArrayLike | None = None,
    ) -> None:
        super().__init__(temperature, tie, clamped)

    def _update(self, network: Network, states: Spins, conditions: Conditions) -> Spins:
        fields = raw_fields(network, states)
        return decide(states, fields, self._thresholds(states, conditions, fields.dtype))
