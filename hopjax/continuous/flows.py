"""Moving a graded network through time: by fixed steps, by adaptive ones, or to its rest."""

from abc import abstractmethod
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from hopjax.continuous.network import GradedNetwork, Values
from hopjax.core.checks import as_positive, as_scalar, is_concrete, require
from hopjax.core.driver import recall
from hopjax.core.dynamics import Carry, Dynamics, Flags, Outlook
from hopjax.core.keys import Keys
from hopjax.core.network import Network
from hopjax.core.pytrees import with_fields
from hopjax.core.schedules import Schedule, as_schedule, survey

_MOST_INNER_STEPS = 2**16

States = Float[Array, "cues units"]


class _Flow(Dynamics):
    """A state is at rest once no potential, at its present speed, would move in one time constant
    RC by more than `tolerance` × (the largest potential + 1/gain)."""

    step_size: Float[Array, ""] | None
    gain: Schedule | None
    tolerance: Float[Array, ""]

    def __init__(self, step_size: Any, gain: Schedule | None, tolerance: ArrayLike) -> None:
        if not (gain is None or callable(gain)):
            raise TypeError("gain here is a function of the step. Give a fixed one to the network.")
        self.step_size = None if step_size is None else as_positive("step_size", step_size)
        self.gain = gain
        self.tolerance = as_scalar("tolerance", tolerance, low=0)

    @abstractmethod
    def _flow(self, network: GradedNetwork, states: States) -> tuple[States, States]:
        """The states one step on, and their mean velocity on the way."""

    def prepare(self, shape: tuple[int, ...], steps: int, has_key: bool) -> Self:
        if self.gain is None:
            return self
        schedule = as_schedule("gain", self.gain)
        if is_concrete(schedule):
            lowest = survey(schedule, np.int32(steps)).lowest
            require(lowest > 0, "The schedule gives a gain that is not finite and above zero.")
        return with_fields(self, gain=schedule)

    def outlook(self, steps: Int[Array, ""], has_key: bool) -> Outlook:
        valid = self.tolerance >= 0
        if self.gain is None:
            return Outlook(valid=valid)
        steady_from, _, lowest = survey(self.gain, steps)
        # One last value does not show that a schedule has ended.
        return Outlook(steady_from + jnp.sign(steady_from), valid=valid & (lowest > 0))

    def init(self, network: Network, states: States) -> Carry:
        if not isinstance(network, GradedNetwork):
            raise TypeError(
                f"{type(self).__name__} moves graded units. "
                "Wrap the network: hj.continuous.GradedNetwork(network, gain=10)."
            )
        return Carry(states)

    def step(self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys) -> Carry:
        return self.advance(network, carry, index, key, jnp.ones(len(carry.states), bool))[0]

    def advance(
        self, network: Network, carry: Carry, index: Int[Array, ""], key: Keys, running: Flags
    ) -> tuple[Carry, Flags]:
        assert isinstance(network, GradedNetwork)
        if self.gain is not None:
            network = with_fields(network, gain=jnp.asarray(self.gain(index), network.gain.dtype))
        after, velocity = self._flow(network, carry.states)
        reach = self.tolerance * (jnp.abs(after).max(1, keepdims=True) + 1 / network.gain)
        times = (network.resistance * network.capacitance)[None]
        still = jnp.abs(velocity) <= reach / times
        # A state that leaves an unstable rest is slow too, but it gathers speed.
        rounding = 8 * jnp.finfo(after.dtype).eps * (jnp.abs(after) / times).max(1)
        faster = jnp.abs(network.velocity(after)).max(1) > jnp.abs(velocity).max(1) + rounding
        states = jnp.where(running[:, None], after, carry.states)
        return Carry(states), running & (faster | ~still.all(1))


class Euler(_Flow):
    """u ← u + step_size × du/dt, as in published runs. Too long a step makes it oscillate.

    Args:
        step_size: the time that one step takes.
        gain: a function of the step, which then replaces the network's gain.
        tolerance: how slow a state must be for `recall` to stop, as a share of its size per RC.
    """

    def __init__(
        self, step_size: ArrayLike, gain: Schedule | None = None, tolerance: ArrayLike = 1e-4
    ) -> None:
        super().__init__(as_positive("step_size", step_size), gain, tolerance)

    def _flow(self, network: GradedNetwork, states: States) -> tuple[States, States]:
        velocity = network.velocity(states)
        return states + jnp.asarray(self.step_size, states.dtype) * velocity, velocity


class Adaptive(_Flow):
    """Each step is a diffrax solve with error control, for each cue alone. It is the default.

    Args:
        step_size: the time that one step takes; by default the longest time constant RC.
        gain: a function of the step, which then replaces the network's gain.
        tolerance: how slow a state must be for `recall` to stop, as a share of its size per RC.
        accuracy: the error allowed in an inner step, as a share of the state's size.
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

    def _flow(self, network: GradedNetwork, states: States) -> tuple[States, States]:
        import diffrax  # slow to import, and only needed here

        leaks = network.resistance < jnp.inf
        times = jnp.where(leaks, network.resistance, 1) * network.capacitance
        unit = jnp.where(leaks.all(), times.max(), 1)
        duration = (unit if self.step_size is None else self.step_size).astype(states.dtype)
        accuracy = self.accuracy.astype(states.dtype)

        def solve(start: Float[Array, "units"]) -> Float[Array, "units"]:
            # The solver would spend all its steps on a state that is not finite.
            velocity = network.velocity(start)
            sound = jnp.isfinite(velocity).all() & (duration > 0) & (accuracy > 0)
            size = jnp.abs(start).max() + jnp.minimum(duration, unit) * jnp.abs(velocity).max()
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

        after = jax.vmap(solve)(states)
        return after, (after - states) / duration


def steady_state(
    network: GradedNetwork,
    states: ArrayLike,
    dynamics: Dynamics | None = None,
    *,
    max_steps: int = 1000,
) -> Values:
    """Where `recall` comes to rest, or NaN where it does not.

    The derivative is that of the rest itself, by the implicit function theorem: it keeps no path,
    and holds even for a start at rest. It solves one units × units system for each state.
    """
    require(getattr(dynamics, "gain", None) is None, "A steady state needs a fixed gain.")
    arrays, rest = eqx.partition((network, states), eqx.is_inexact_array)
    fixed, starts = eqx.combine(arrays if is_concrete(arrays) else lax.stop_gradient(arrays), rest)
    result = recall(fixed, starts, dynamics, max_steps=max_steps)
    return jnp.where(result.converged[..., None], _as_roots(network, result.state), jnp.nan)


@eqx.filter_jit
def _as_roots(network: GradedNetwork, states: Values) -> Values:
    def solve_linear(linear: Any, target: Array) -> Array:
        return jnp.linalg.solve(jax.jacfwd(linear)(target), target)

    def root(state: Array) -> Array:
        return lax.custom_root(
            lambda u: network.velocity(u), state, lambda _, found: found, solve_linear
        )

    return jax.vmap(root)(states.reshape(-1, network.n_units)).reshape(states.shape)
