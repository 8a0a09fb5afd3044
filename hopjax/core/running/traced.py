"""A call inside `jit`, `vmap` or `grad`, as one program."""

import dataclasses
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
from jax import lax

from hopjax.core.backend import cpu, mesh
from hopjax.core.backend.arithmetic import in_every_batch_element
from hopjax.core.backend.mesh_vmap import shared_under_vmap
from hopjax.core.backend.pytrees import filter_jit, opaque
from hopjax.core.engine.stepper import fast_stepper
from hopjax.core.result import Result
from hopjax.core.running.call import Call
from hopjax.core.running.devices import InStep, choose_loop, count_calls_apart, on_the_mesh
from hopjax.core.running.loop import Loop, Progress, begin

_MOST_TURNS = 32  # of one loop in a derivative. Each further level computes the steps once more


def in_one_program(call: Call) -> Result:
    """A gradient needs a loop of fixed length. Where there can be none, the count is data."""
    settings = call.settings
    is_discrete = fast_stepper(settings.network, settings.dynamics) and settings.observer is None
    length = None if is_discrete else int(settings.steps)
    return _program(mesh.typed(call), length, count_calls_apart(settings))


@filter_jit
def _program(call: Call, length: int | None, calls_apart: int) -> Result:
    def together(call: Call) -> Any:
        return on_the_mesh(lambda call: _drive(call, length, *choose_loop(call.settings)), call)

    def alone(call: Call) -> Result:
        return _drive(call, None, Loop if calls_apart else InStep, 1)

    return shared_under_vmap(together, alone, opaque(call), calls_apart or None)


def _drive(call: Call, length: int | None, kind: type[Loop], n_shares: int) -> Result:
    settings = call.settings
    fast = fast_stepper(settings.network, settings.dynamics)
    if fast is None or not fast.is_scalar:
        return _through_loop(call, length, kind, n_shares)
    # Spins have no derivative, and saying so lets samples be drawn inside a loss function.
    arrays, rest = eqx.partition(settings.unobserved(), eqx.is_inexact_array)
    fixed = eqx.combine(lax.stop_gradient(arrays), rest)
    call = call._replace(settings=dataclasses.replace(fixed, observer=settings.observer))
    # An observer's own parameters may have one, which could not pass through the loop over a batch.
    observed = [] if settings.observer is None else settings.observer.function.captured
    if length is not None and any(map(eqx.is_inexact_array, observed)):
        return _through_loop(call, length, kind, n_shares)
    return cpu.looped_under_vmap(lambda call: _through_loop(call, length, kind, n_shares), call)


def _through_loop(call: Call, length: int | None, kind: type[Loop], n_shares: int) -> Result:
    plan, cues, start, records = begin(call, n_shares)
    loop = kind(call.settings, plan, cues)
    if length is None:
        return loop.conclude(*loop.until(call.settings.steps, start, records))
    if call.settings.settles:
        return loop.conclude(_until_settled(loop, start, length), None)
    end, _ = lax.scan(
        lambda state, _: (loop.advance(*state), None), (start, records), length=length
    )
    return loop.conclude(*end)


@eqx.filter_custom_jvp
def _until_settled(loop: Loop, start: Progress, length: int) -> Progress:
    return loop.until(loop.settings.steps, start, None)[0]


@_until_settled.def_jvp
def _through_every_step(primals: Any, tangents: Any) -> Any:
    """A `while_loop` has no gradient. So only a derivative takes loops of a fixed length.

    They are nested, and each is skipped once all cues rest. So the cost follows the steps taken.
    """

    def settle(loop: Loop, start: Progress, length: int) -> Progress:
        # Most cues rest early, and should not pay for the depth that a high limit needs.
        early = min(length, _MOST_TURNS**2)
        after = _in_nested_loops(loop, early, start)
        if length == early:
            return after
        return _unless_finished(loop, partial(_in_nested_loops, loop, length - early), after)

    return eqx.filter_jvp(settle, primals, tangents)


def _in_nested_loops(loop: Loop, length: int, start: Progress) -> Progress:
    depth = max(1, math.ceil(math.log(max(1, length), _MOST_TURNS)))
    n_turns = math.ceil(length ** (1 / depth)) + (depth > 1)

    def take(level: int, now: Progress) -> Progress:
        if level == 0:
            return loop.advance(now, None)[0]

        def turn(now: Progress, _: None) -> tuple[Progress, None]:
            return _unless_finished(loop, partial(take, level - 1), now), None

        return lax.scan(turn, now, length=n_turns)[0]

    return take(depth, start)


def _unless_finished(loop: Loop, go_on: Callable[[Progress], Progress], now: Progress) -> Progress:
    @jax.checkpoint
    def perhaps(now: Progress) -> Progress:
        return lax.cond(in_every_batch_element(loop.is_finished(now)), lambda now: now, go_on, now)

    return perhaps(now)
