"""Moving a graded network through time: by fixed steps or by adaptive ones."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.core.backend.keys import Keys
from hopjax.core.backend.pytrees import with_fields
from hopjax.core.dynamics import Carry, Dynamics, Outlook
from hopjax.core.inputs.checks import as_positive, as_scalar, is_concrete, require
from hopjax.core.inputs.schedules import IS_SCHEDULE, Schedule, survey, with_traced_schedules
from hopjax.core.network import Network
from hopjax.core.rest import Drift

_MOST_INNER_STEPS = 2**16

States = Float[Array, "cues units"]


Graded = Any  # a GradedNetwork, which has these flows as its default


class _Flow(Dynamics):
    """A unit is slow if, at its present speed, it would move in its time constant RC by no more
    than `tolerance` × (the size of its potential + 1/gain)."""

    stops_early: ClassVar[bool] = True

    step_size: Float[Array, ""] | None
    gain: Schedule | None = eqx.field(metadata=IS_SCHEDULE)
    tolerance: Float[Array, ""]

    def __init__(self, step_size: Any, gain: Schedule | None, tolerance: ArrayLike) -> None:
        if not (gain is None or callable(gain)):
            raise TypeError("gain here is a function of the step. Give a fixed one to the network.")
        self.step_size = None if step_size is None else as_positive("step_size", step_size)
        self.gain = gain
        self.tolerance = as_scalar("tolerance", tolerance, low=0)

    @abstractmethod
    def _flow(self, network: Graded, states: States) -> States:
        """The states one step on."""

    @abstractmethod
    def _velocity(self, network: Graded, before: States, after: States) -> States:
        """The mean velocity during a step."""

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        fitted = with_traced_schedules(self)
        if fitted.gain is not None and is_concrete(fitted.gain):
            lowest = survey(fitted.gain, np.int32(steps)).lowest
            require(lowest > 0, "The schedule gives a gain that is not finite and above zero.")
        return fitted

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        outlook = super().outlook(steps, has_key)._replace(valid=self.tolerance >= 0)
        if self.gain is None:
            return outlook
        steady_from, _, lowest = survey(self.gain, steps)
        # One last value does not show that a schedule has ended.
        outlook = outlook.delayed(steady_from + jnp.sign(steady_from))
        return outlook._replace(valid=outlook.valid & (lowest > 0))

    def init(self, network: Network, states: States) -> Carry:
        if not hasattr(network, "resistance"):
            raise TypeError(
                f"{type(self).__name__} moves graded units. "
                "Wrap the network: hj.continuous.GradedNetwork(network, gain=10). "
                "For a network that is given by its energy, use hj.continuous.Descent."
            )
        return Carry(states)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        return carry._replace(states=self._flow(self._at_step(network, index), carry.states))

    def drift(self, network: Network, before: Carry, after: Carry, index: Int[Array, ""]) -> Drift:
        graded = self._at_step(network, index)
        velocity = self._velocity(graded, before.states, after.states)
        time_constants = (graded.resistance * graded.capacitance)[None]
        distance = jnp.where(velocity == 0, 0, velocity * time_constants)
        return Drift(distance, self.tolerance, graded.unit_scales(after.states))

    def _at_step(self, network: Graded, index: Int[Array, ""]) -> Graded:
        if self.gain is None:
            return network
        return with_fields(network, gain=jnp.asarray(self.gain(index), network.gain.dtype))


class Euler(_Flow):
    """u ← u + step_size × du/dt, as in published runs. Too long a step makes it oscillate.

    Args:
        step_size: the time that one step takes.
        gain: a function of the step, which then replaces the network's gain.
        tolerance: the speed at which `recall` stops, as a fraction of a unit's scale per RC.
    """

    def __init__(
        self, step_size: ArrayLike, gain: Schedule | None = None, tolerance: ArrayLike = 1e-4
    ) -> None:
        super().__init__(as_positive("step_size", step_size), gain, tolerance)

    def _flow(self, network: Graded, states: States) -> States:
        return states + jnp.asarray(self.step_size, states.dtype) * network.velocity(states)

    def _velocity(self, network: Graded, before: States, after: States) -> States:
        return network.velocity(before)  # a short step may round to no movement at all


class Adaptive(_Flow):
    """Each step is a diffrax solve with error control, for each cue alone. It is the default.

    Args:
        step_size: the time that one step takes; by default the longest time constant RC.
        gain: a function of the step, which then replaces the network's gain.
        tolerance: the speed at which `recall` stops, as a fraction of a unit's scale per RC.
        accuracy: the error allowed in an inner step, as a fraction of each unit's scale.
        solver: a diffrax solver; by default `Tsit5()`. For a stiff network try `Kvaerno5()`.
    """

    accuracy: Float[Array, ""]
    solver: Any

    def __init__(
        self,
        step_size: ArrayLike | None = None,
        gain: Schedule | None = None,
        tolerance: ArrayLike = 1e-4,
        accuracy: ArrayLike = 1e-6,
        solver: Any = None,
    ) -> None:
        super().__init__(step_size, gain, tolerance)
        self.accuracy, self.solver = as_positive("accuracy", accuracy), solver

    def _duration(self, network: Graded) -> Float[Array, ""]:
        duration = _longest_time_constant(network) if self.step_size is None else self.step_size
        return duration.astype(network.gain.dtype)

    def _velocity(self, network: Graded, before: States, after: States) -> States:
        return (after - before) / self._duration(network)

    def _flow(self, network: Graded, states: States) -> States:
        import diffrax  # slow to import, and only needed here

        duration = self._duration(network)
        horizon = jnp.minimum(duration, _longest_time_constant(network))
        accuracy = self.accuracy.astype(states.dtype)

        def solve(start: Float[Array, "units"], network: Graded) -> Float[Array, "units"]:
            # The solver would spend all its steps on a state that is not finite.
            velocity = network.velocity(start)
            sound = jnp.isfinite(velocity).all() & (duration > 0) & (accuracy > 0)
            sizes = jnp.abs(start) + horizon * jnp.abs(velocity)
            # A unit at zero has the sigmoid's width as its scale, unless all units are smaller.
            size = jnp.maximum(sizes, jnp.minimum(1 / network.gain, sizes.max()))
            floor = lax.stop_gradient(accuracy * size) + 1e-30
            solution = diffrax.diffeqsolve(
                diffrax.ODETerm(lambda _, state, args: args[0] * args[1].velocity(state)),
                self.solver or diffrax.Tsit5(),
                t0=0.0,
                t1=jnp.where(sound, 1, 0).astype(states.dtype),
                dt0=None,
                y0=start,
                args=(duration, network),
                stepsize_controller=diffrax.PIDController(rtol=accuracy, atol=floor),
                max_steps=_MOST_INNER_STEPS,
                throw=False,
            )
            solved = sound & (solution.result == diffrax.RESULTS.successful)
            return jnp.where(solved, solution.ys[0], jnp.nan)

        if network.input.ndim == 1:
            return jax.vmap(lambda start: solve(start, network))(states)
        inputs = jnp.broadcast_to(network.input, states.shape)
        return jax.vmap(lambda start, row: solve(start, with_fields(network, input=row)))(
            states, inputs
        )


def _longest_time_constant(network: Graded) -> Float[Array, ""]:
    """The longest RC, or 1 if some unit has no leak."""
    leaks = network.resistance < jnp.inf
    times = jnp.where(leaks, network.resistance, 1) * network.capacitance
    return jnp.where(leaks.all(), times.max(), 1)
