"""The one loop behind `recall` and `run`: starting, stepping, stopping and concluding.

States are one a row here.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, Num

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.dealing import dealt, undealt
from hopjax.core.backend.keys import Keys, has_one_each, step_key
from hopjax.core.backend.sharding import varying
from hopjax.core.dynamics import Carry, Flags, Outlook
from hopjax.core.engine.cue_axes import CueAxes, first_carry
from hopjax.core.engine.stepper import Batch, PlainStepper, Step, Stepper, fast_stepper
from hopjax.core.result import Result, Status
from hopjax.core.running.call import Call, Settings
from hopjax.core.running.observer import Records, Sight
from hopjax.core.updates.spins import SpinDynamics, cues_together


class Plan(NamedTuple):
    """What is chosen once for a call."""

    stepper: Stepper
    outlook: Outlook
    cue_axes: CueAxes
    first_step: Int[Array, ""]
    n_shares: int  # into which the cues are dealt, for workers or devices


class Cues(NamedTuple):
    """What each cue came with."""

    rows: Int[Array, "cues"]  # its place in the whole batch
    states: Num[Array, "cues units"]
    key: Keys
    steps: Int[Array, "cues"]  # of earlier calls


class Landmark(NamedTuple):
    """An earlier carry, to which a cue on a cycle comes back."""

    carry: Carry
    step: Int[Array, ""]


class Progress(NamedTuple):
    """The state of the loop."""

    taken: Int[Array, ""]
    carry: Carry  # as the stepper keeps it; see `Loop.carry`
    workspace: Any
    valid: Flags
    running: Flags
    steps: Int[Array, "cues"]  # that led to each state
    period: Int[Array, "cues"]
    landmark: Landmark | None


def begin(call: Call, n_shares: int = 1) -> tuple[Plan, Cues, Progress, Records]:
    """Choose how to step, and set each cue at its start."""
    settings, earlier = call.settings, call.earlier
    network, dynamics = settings.network, settings.dynamics
    states = call.states.reshape(-1, network.n_units)
    carry = first_carry(dynamics, network, states)
    cue_axes = CueAxes.find(dynamics, network, states, carry.cache)
    zeros, valid = jnp.zeros(len(states), jnp.int32), network.accepts(states)
    earlier_steps, first_step = zeros, jnp.int32(0)
    if earlier is not None:
        earlier_steps = jnp.broadcast_to(earlier.steps, settings.shape[:-1]).ravel()
        first_step = jnp.max(earlier.steps)
        valid &= (
            jnp.broadcast_to(earlier.status, settings.shape[:-1]).ravel() != Status.INVALID.value
        )
        if earlier.memory is not None and carry.cache is not None:
            carry = Carry(states, _resumed(earlier.memory, carry.cache, cue_axes, settings))

    last_step = first_step + settings.steps
    outlook = dynamics.outlook(last_step, has_key=call.key is not None).delayed(first_step)
    if settings.input is not None:
        outlook = outlook.delayed(settings.input.steady_from(last_step, settings.settles))
    valid &= outlook.valid
    if isinstance(dynamics, SpinDynamics):
        valid &= dynamics.suits(network)

    fast = fast_stepper(network, dynamics)
    batch = Batch(len(states), n_shares, settings.settles, has_one_each(call.key))
    stepper = (
        fast.for_call(network, dynamics, batch)
        if fast
        else PlainStepper(cue_axes, settings.settles)
    )
    seeks_cycles = settings.settles and outlook.repeats is not False and is_integer(states)
    plan = Plan(stepper, outlook, cue_axes, first_step, n_shares)
    cues = Cues(jnp.arange(len(states), dtype=jnp.int32), states, call.key, earlier_steps)
    progress = Progress(
        taken=jnp.int32(0),
        carry=carry,
        workspace=None,
        valid=valid,
        running=valid,
        steps=zeros,
        period=zeros,
        landmark=Landmark(carry, first_step) if seeks_cycles else None,
    )
    cues, progress = dealt((cues, progress), n_shares, cues_together(dynamics))
    progress = progress._replace(workspace=stepper.workspace(network, dynamics, progress.carry))
    progress = Loop(settings, plan, cues).stop_known_cycles(varying(progress))
    records = None if settings.observer is None else varying(settings.observer.blank())
    return plan, cues, progress, records


def _resumed(memory: Any, fresh: Any, cue_axes: CueAxes, settings: Settings) -> Any:
    wanted = jax.tree.map(jnp.shape, cue_axes.batched(fresh, settings.shape[:-1]))
    given = jax.tree.map(jnp.shape, memory)
    if given != wanted:
        raise ValueError(
            f"The result holds a memory of shapes {given}, but {type(settings.dynamics).__name__} "
            f"keeps one of shapes {wanted}. To start with a fresh memory, pass result.state."
        )
    return jax.tree.map(lambda array, like: jnp.reshape(array, like.shape), memory, fresh)


class Loop(NamedTuple):
    """Everything that stays the same from step to step."""

    settings: Settings
    plan: Plan
    cues: Cues

    def is_finished(self, now: Progress) -> Flags:
        """An observer needs every step, even when nothing moves."""
        is_idle = ~now.running.any() if self.settings.observer is None else False
        return (now.taken >= self.settings.steps) | is_idle

    def until(
        self, stop: Int[Array, ""], start: Progress, records: Records
    ) -> tuple[Progress, Records]:
        """Go on until `stop` steps are taken, or nothing is left to do."""
        return self.steps_until(stop, self._leap(start, stop), records)

    def steps_until(
        self, stop: Int[Array, ""], start: Progress, records: Records
    ) -> tuple[Progress, Records]:
        """As `until`, with no short cut."""

        def goes_on(state: tuple[Progress, Records]) -> Flags:
            now, _ = state
            return (now.taken < stop) & ~self.is_finished(now)

        return lax.while_loop(goes_on, lambda state: self.advance(*state), (start, records))

    def advance(self, now: Progress, records: Records) -> tuple[Progress, Records]:
        """Take one step, and observe it."""
        index = self.plan.first_step + now.taken
        step = self._step(index)
        if step.external is not None:
            valid = now.valid & (jnp.isfinite(step.external).all(-1) | ~now.running)
            now = now._replace(valid=valid, running=now.running & valid)
        stepped = self.plan.stepper.advance(step, now.carry, now.workspace, now.running)
        is_steady = index >= self.plan.outlook.steady_from
        rests = now.running & ~stepped.moved & is_steady & self._may_stop_cues()
        running = now.running & ~rests
        after = now._replace(
            taken=now.taken + 1,
            carry=stepped.carry,
            workspace=stepped.workspace,
            running=running,
            steps=now.steps + running.astype(jnp.int32),
            period=jnp.where(rests, 1, now.period),
        )
        records = self.observe(records, after)
        return self._seek_cycles(self.stop_known_cycles(after)), records

    def carry(self, now: Progress) -> Carry:
        """The states and the memory."""
        return self.plan.stepper.carry(now.carry, now.workspace)

    def observe(self, records: Records, now: Progress) -> Records:
        """Record all the cues, if that is due."""
        return self.record(records, lambda: self.sight(now), now.taken)

    def sight(self, now: Progress) -> Sight:
        """What the observer needs of these cues."""
        network, stepper = self.settings.network, self.plan.stepper
        assert self.settings.observer is not None
        return self.settings.observer.sight(
            self.carry(now), lambda: stepper.energies(network, now.carry, now.workspace)
        )

    def record(self, records: Records, look: Callable[[], Sight], taken: Int[Array, ""]) -> Records:
        """Record a sight of the cues as they were dealt, after `taken` steps."""
        if self.settings.observer is None:
            return records
        index = self.plan.first_step + taken - 1
        return self.settings.observer.record(records, lambda: self._in_order(look()), index, taken)

    def conclude(self, end: Progress, records: Records) -> Result:
        """The result, in the caller's shape and dtype."""
        settings, batch = self.settings, self.settings.shape[:-1]
        carry = self.carry(end)
        valid = end.valid & ~settings.dynamics.failed(carry)
        steps = end.steps if settings.settles else settings.steps
        period = self._periods(end) if settings.settles else jnp.zeros_like(end.period)
        status = jnp.select(
            [~valid, period == 1, period != 0],
            [Status.INVALID.value, Status.FIXED_POINT.value, Status.CYCLE.value],
            Status.STEP_LIMIT.value,
        )
        states = jnp.where(valid[:, None], carry.states, self.cues.states)
        steps = jnp.where(valid, self.cues.steps + steps, 0)
        period = jnp.where(valid, period, 0)
        states, status, steps, period = self._in_order((states, status, steps, period))
        return Result(
            state=states.astype(settings.dtype).reshape(settings.shape),
            status=status.astype(jnp.int8).reshape(batch),
            steps=steps.reshape(batch),
            period=period.reshape(batch),
            trace=None if settings.observer is None else settings.observer.trace(records),
            memory=self.plan.cue_axes.batched(self._in_order(carry.cache), batch),
        )

    def _in_order(self, rows: Any) -> Any:
        n_cues = math.prod(self.settings.shape[:-1])
        together = cues_together(self.settings.dynamics)
        return undealt(rows, self.plan.n_shares, n_cues, together)

    def _step(self, index: Int[Array, ""]) -> Step:
        settings, rows = self.settings, self.cues.rows
        external = (
            None if settings.input is None else settings.input.at(index, settings.shape, rows)
        )
        key = step_key(self.cues.key, index)
        return Step(
            settings.network, settings.dynamics, index, key, external, rows, settings.settles
        )

    def _may_stop_cues(self) -> bool:
        """Even `run` leaves a settled cue alone, where that saves work."""
        is_unobserved = self.settings.observer is None
        return self.settings.settles or self.plan.stepper.is_scalar or is_unobserved

    def _leap(self, start: Progress, stop: Int[Array, ""]) -> Progress:
        """Take a run's steps all at once, if they are steady and there is a short cut."""
        if self.settings.settles or self.settings.observer is not None:
            return start
        index = self.plan.first_step + start.taken
        n_steps = jnp.where(index >= self.plan.outlook.steady_from, stop - start.taken, 0)
        carry = self.plan.stepper.leap(self._step(index), start.carry, n_steps)
        return start if carry is None else start._replace(taken=start.taken + n_steps, carry=carry)

    def stop_known_cycles(self, now: Progress) -> Progress:
        """Stop the cues whose period the network knows."""
        if not self.settings.settles:
            return now
        index = self.plan.first_step + now.taken
        period = self.plan.stepper.known_period(self._step(index), now.carry)
        if period is None:
            return now
        return _on_cycles(now, (period != 0) & (index >= self.plan.outlook.steady_from), period)

    def _seek_cycles(self, now: Progress) -> Progress:
        """Brent's method: compare with one earlier carry, renewed after 2, 4, 8, … steady steps."""
        if now.landmark is None:
            return now
        outlook, index = self.plan.outlook, self.plan.first_step + now.taken
        is_trusted = outlook.repeats & (now.landmark.step >= outlook.steady_from)
        carry = self.carry(now)
        came_back = is_trusted & ~self.plan.cue_axes.differ(carry, now.landmark.carry)
        steady_steps = index - outlook.steady_from
        is_power_of_two = steady_steps & (steady_steps - 1) == 0
        renews = (steady_steps >= 0) & (steady_steps != 1) & is_power_of_two
        landmark = jax.tree.map(
            lambda new, old: jnp.where(renews, new, old), Landmark(carry, index), now.landmark
        )
        return _on_cycles(now, came_back, index - now.landmark.step)._replace(landmark=landmark)

    def _periods(self, end: Progress) -> Int[Array, "cues"]:
        """A cue may have reached its fixed point on the last step, with none left to confirm it."""
        steady_from, next_index = self.plan.outlook.steady_from, self.plan.first_step + end.taken
        # Schedules were surveyed only up to the last step, so that one is taken again.
        step = self._step(jnp.maximum(next_index - 1, steady_from))
        rests = lax.cond(
            end.running.any() & (next_index >= steady_from),
            lambda: self.plan.stepper.at_rest(step, end.carry, end.workspace),
            lambda: jnp.zeros_like(end.running),
        )
        return jnp.where(end.running & rests, 1, end.period)


def _on_cycles(now: Progress, found: Flags, period: Int[Array, "*#cues"]) -> Progress:
    stops = now.running & found
    return now._replace(running=now.running & ~stops, period=jnp.where(stops, period, now.period))
