"""Gradient descent and Langevin's dynamics."""

from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.backend.keys import Keys, has_one_each
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.clamping import Clamps
from hopjax.core.driven import plus_input, split_input
from hopjax.core.dynamics import Carry, Dynamics, Outlook
from hopjax.core.inputs.checks import as_positive, as_scalar
from hopjax.core.inputs.schedules import IS_SCHEDULE, Schedule, with_traced_schedules
from hopjax.core.network import Network
from hopjax.core.rest import Drift
from hopjax.core.temperature import cold_outlook, require_noise_for


class Descent(Dynamics):
    """x ← x + η dx/dt + √(2ηT) (ξ + ξ′)/2, where dx/dt is −∇E for an `EnergyNetwork`.

    ξ is this step's normal noise and ξ′ the last one's (Leimkuhler and Matthews 2013). On a
    quadratic energy the samples then have exactly the variance of exp(−E/T), at any stable step
    size. A layered network moves along −∂E/∂g, so noise there does not sample exp(−E/T).

    Args:
        step_size: η. It is stable below 2 over the largest curvature.
        temperature: T, as a number or a function of the step.
        clamped: True for units that never change, shaped like the states or broadcast to them. In a
            PyTree one flag may stand for a whole array.
        tolerance: the speed at which `recall` stops, as a fraction of a unit's scale.
    """

    stops_early: ClassVar[bool] = True

    step_size: Float[Array, ""]
    temperature: Float[Array, ""] | Schedule = eqx.field(metadata=IS_SCHEDULE)
    clamped: Clamps | None
    tolerance: Float[Array, ""]
    is_noisy: bool = eqx.field(static=True)

    def __init__(
        self,
        step_size: ArrayLike,
        temperature: ArrayLike | Schedule = 0.0,
        clamped: Any = None,
        tolerance: ArrayLike = 1e-5,
    ) -> None:
        self.step_size = as_positive("step_size", step_size)
        is_schedule = callable(temperature)
        self.temperature = temperature if is_schedule else as_scalar("temperature", temperature, 0)  # type: ignore[arg-type,assignment]
        self.clamped = None if clamped is None else Clamps(clamped)
        self.tolerance, self.is_noisy = as_scalar("tolerance", tolerance, low=0), True

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        fitted = with_traced_schedules(self)
        require_noise_for(fitted.temperature, steps, has_key)
        clamped = None if self.clamped is None else self.clamped.for_call(shape)
        return with_fields(fitted, clamped=clamped, is_noisy=has_key)

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        outlook = cold_outlook(super().outlook(steps, has_key), self.temperature, steps, has_key)
        return outlook._replace(valid=outlook.valid & (self.tolerance >= 0))

    def init(self, network: Network, states: Float[Array, "cues units"]) -> Carry:
        if not hasattr(network, "velocity"):
            raise TypeError(
                f"Descent follows an energy, and {type(network).__name__} gives it no velocity. "
                "Use hj.continuous.EnergyNetwork(lambda x: hj.energy(network, x), like)."
            )
        return Carry(states, jnp.zeros_like(states) if self.is_noisy else None)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        undriven, external = split_input(network)
        before, noise = carry.states, carry.cache
        velocity = plus_input(undriven.velocity(before), external)  # type: ignore[attr-defined]
        after = before + self.step_size.astype(before.dtype) * velocity
        if key is not None and noise is not None:
            noise = _normal(key, before)
            after += self._spread(index, before.dtype) * (noise + carry.cache) / 2
        if self.clamped is not None:
            after = jnp.where(self.clamped.rows(undriven, before), before, after)
        return Carry(after, noise)

    def drift(self, network: Network, before: Carry, after: Carry, index: Int[Array, ""]) -> Drift:
        scales = network.unit_scales(after.states)
        return Drift(after.states - before.states, self.tolerance * self.step_size, scales)

    def _spread(self, index: Int[Array, ""], dtype: Any) -> Float[Array, ""]:
        now = self.temperature(index) if callable(self.temperature) else self.temperature
        variance = jnp.asarray(2 * self.step_size * now, dtype)
        # At zero the root has no derivative, and would spoil that of the step size.
        return jnp.where(variance > 0, jnp.sqrt(jnp.where(variance > 0, variance, 1)), 0)


def _normal(key: Array, like: Array) -> Float[Array, "cues units"]:
    if has_one_each(key):
        return jax.vmap(lambda own: jax.random.normal(own, like.shape[1:], like.dtype))(key)
    return jax.random.normal(key, like.shape, like.dtype)
