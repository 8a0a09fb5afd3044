"""The loop under `jax.set_mesh`, with the cues shared among the devices.

A fast path treats each cue apart, so each device takes its own share by itself. Any other step may
mix the cues, and so the compiler divides it.
"""

import dataclasses
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from hopjax.core.backend import mesh
from hopjax.core.engine.stepper import fast_stepper
from hopjax.core.result import Result
from hopjax.core.running.call import Call, Settings
from hopjax.core.running.cost import operations_a_step
from hopjax.core.running.loop import Cues, Loop, Progress
from hopjax.core.running.observer import Records
from hopjax.core.updates.spins import cues_together

_UNITS_TO_MEET = 2**15  # in a step that repays a meeting of the devices
_OPERATIONS_APART = 2**35  # half a minute at the most, if every unit flips in every sweep
_STEPS_APART = 8  # where their cost is unknown


def choose_loop(settings: Settings) -> tuple[type[Loop], int]:
    """The kind of loop, and the number of shares into which it needs the cues dealt."""
    count, n_cues = mesh.count_devices(), math.prod(settings.shape[:-1])
    is_fast = fast_stepper(settings.network, settings.dynamics) is not None
    meets_each_step = settings.observer is not None or not is_fast
    is_small = meets_each_step and math.prod(settings.shape) < _UNITS_TO_MEET
    if count == 1 or n_cues == cues_together(settings.dynamics) or is_small:
        return Loop, 1
    return (_InShares, count) if is_fast else (_Divided, 1)


def on_the_mesh(drive: Callable[[Call], Result | None], call: Call) -> Result | None:
    """`drive(call)`. Sharded cues give a result that is sharded in the same way."""
    if not mesh.has_mesh():
        return drive(call)

    def placed(call: Call) -> Result | None:
        is_shared = choose_loop(call.settings)[0] is not Loop
        result = drive(call if is_shared else call._replace(states=mesh.placed(call.states)))
        divides = call.states.ndim > 1 and len(call.states) % mesh.count_devices() == 0
        if result is None or not divides:
            return result
        by_cue = {name: getattr(result, name) for name in ("state", "status", "steps", "period")}
        return dataclasses.replace(result, **mesh.by_rows(by_cue))

    by_cue, whole = call.settings.layout, jax.P()
    layouts = Result(by_cue, by_cue, by_cue, by_cue, whole, whole)  # type: ignore[arg-type]
    return mesh.in_automatic_axes(placed, call, layouts)


def count_calls_apart(settings: Settings) -> int:
    """How many whole calls a device is sure to take before it need meet the others."""
    if not mesh.may_share():
        return 0
    count = (_sure_steps_apart(settings) or 0) // max(1, int(settings.steps))
    # A power of two, so that few counts of steps compile anew.
    return count and 2 ** (count.bit_length() - 1)


def _sure_steps_apart(settings: Settings) -> int | None:
    """None if the cost is unknown, as it is where a `vmap` may widen each step."""
    fast = fast_stepper(settings.network, settings.dynamics)
    operations = operations_a_step(settings)
    if operations is None or fast is None or not fast.is_scalar:
        return None
    return max(1, _OPERATIONS_APART // operations)


class InStep(Loop):
    """One device's loop. It meets the others now and then, so that none waits long at the end."""

    def steps_until(
        self, stop: Int[Array, ""], start: Progress, records: Records
    ) -> tuple[Progress, Records]:
        alone, stride = Loop(*self), _sure_steps_apart(self.settings) or _STEPS_APART
        if not mesh.must_meet():
            return alone.steps_until(stop, start, records)

        def meet(now: Progress, records: Records) -> tuple[Array, Progress, Records]:
            goes_on = (now.taken < stop) & ~alone.is_finished(now)
            return mesh.largest_on_any_device(goes_on.astype(jnp.int32)), now, records

        def take_stride(state: tuple[Array, Progress, Records]) -> tuple[Array, Progress, Records]:
            _, now, records = state
            end = now.taken + jnp.minimum(stride, stop - now.taken)
            return meet(*alone.steps_until(end, now, records))

        first = jnp.int32(1), start, records
        _, end, records = lax.while_loop(lambda state: state[0] > 0, take_stride, first)
        return end, records


class _InShares(Loop):
    """The devices go their own ways, but for an observer, which needs all the cues at once."""

    def until(
        self, stop: Int[Array, ""], start: Progress, records: Records
    ) -> tuple[Progress, Records]:
        if self.settings.observer is not None:
            return super().until(stop, start, records)

        def go_on(loop: Loop, start: Progress, stop: Array) -> Progress:
            end, _ = InStep(*loop).until(stop, start, None)
            # A device whose cues have all stopped is behind in its counts of steps.
            return jax.tree.map(lambda a: a if a.ndim else mesh.largest_on_any_device(a), end)

        return self._on_each_device(go_on, start, stop), None

    def advance(self, now: Progress, records: Records) -> tuple[Progress, Records]:
        after = self._on_each_device(lambda loop, now: loop.advance(now, None)[0], now)
        return after, self.observe(records, after)

    def _on_each_device(
        self, function: Callable[..., Progress], start: Progress, *others: Array
    ) -> Progress:
        def own_part(share: tuple[Cues, Progress], common: tuple) -> Progress:
            (cues, start), (settings, plan, *others) = share, common
            return function(Loop(settings, plan, cues), start, *others)

        common = self.settings.unobserved(), self.plan, *others
        return mesh.on_each_device(own_part, (self.cues, start), common, like=start)


class _Divided(Loop):
    def advance(self, now: Progress, records: Records) -> tuple[Progress, Records]:
        carry = now.carry._replace(states=mesh.by_rows(now.carry.states))
        return super().advance(now._replace(carry=carry), records)
