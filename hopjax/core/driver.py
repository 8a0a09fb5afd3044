"""`recall` and `run`: the one driver of every network and dynamics."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import jax
from jaxtyping import Array, ArrayLike

from hopjax.core.backend import mesh
from hopjax.core.dynamics import Dynamics
from hopjax.core.inputs.checks import as_count, is_concrete, require
from hopjax.core.network import Network
from hopjax.core.result import Result
from hopjax.core.running.call import Call, checked_call
from hopjax.core.running.devices import on_the_mesh
from hopjax.core.running.external import Source
from hopjax.core.running.observer import Timing
from hopjax.core.running.short import try_at_once
from hopjax.core.running.slices import in_slices
from hopjax.core.running.traced import in_one_program


def recall(
    network: Network,
    cues: ArrayLike | Result,
    dynamics: Dynamics | None = None,
    *,
    key: Array | None = None,
    max_steps: int = 1000,
    input: Source | None = None,
) -> Result:
    """Run each cue until it reaches a fixed point or a cycle, or for `max_steps` steps.

    Args:
        network: says what field each unit feels.
        cues: shape (..., units). Leading axes are a batch. An earlier `Result` is continued.
        dynamics: says how states move; by default the network's own.
        key: one key gives the batch one update order a sweep, and each cue its own thermal noise.
            A batch of keys, broadcast against the cues, gives each cue its own order too.
        max_steps: nothing stops earlier above zero temperature, or while a schedule or the input
            has changes left.
        input: an external field: an array that broadcasts against the cues, or a function of the
            step, counted from 0, that gives one.
    """
    steps = as_count("max_steps", max_steps)
    call = checked_call(network, cues, dynamics, steps=steps, key=key, input=input, settles=True)
    return _drive(call)


def run(
    network: Network,
    states: ArrayLike | Result,
    dynamics: Dynamics | None = None,
    *,
    steps: int,
    key: Array | None = None,
    input: Source | None = None,
    observe: Callable[..., Any] | None = None,
    burn_in: int = 0,
    every: int = 1,
    average: bool = False,
) -> Result:
    """Take exactly `steps` steps, looking for no fixed point or cycle.

    An earlier `Result` in place of the states is continued, with its memory and its count of
    steps. With the same key, 3 + 3 steps equal 6. Other arguments are as in `recall`.

    Args:
        observe: a function of the states that returns any PyTree of arrays, for `.trace`. With
            a parameter named `step` it also gets the number of the step just taken, from 0, and
            with one named `memory`, the dynamics' memory.
        burn_in, every: observe after steps burn_in + every, burn_in + 2 every, … of this call.
        average: keep only the mean of the observations, in constant memory.
    """
    timing = Timing.checked(as_count("steps", steps), burn_in, every, average)
    require(
        observe is not None or (timing.is_every_step and not average),
        "burn_in, every and average say when to observe. Pass observe= too.",
    )
    call = checked_call(
        network,
        states,
        dynamics,
        steps=timing.steps,
        key=key,
        input=input,
        observe=observe,
        timing=timing,
    )
    return _drive(call)


def _drive(call: Call) -> Result:
    result, network = _in_rows(call), call.settings.network
    return replace(result, state=network.shaped(result.state)) if network.is_structured else result


def _in_rows(call: Call) -> Result:
    """All three ways run the same loop.

    A call with concrete arguments may still turn out to be traced: inside `jit`, or if a model
    hides a traced value in a function.
    """
    arrays = jax.tree.leaves(call)
    is_plain = is_concrete(arrays)
    stray = mesh.stray_mesh(arrays, is_plain)
    if is_plain:
        call = call if stray is None else mesh.off_the_mesh(call)
        return on_the_mesh(_plainly, call) or in_one_program(call)
    with nullcontext() if stray is None else jax.sharding.use_abstract_mesh(stray.abstract_mesh):
        return in_one_program(call)


def _plainly(call: Call) -> Result | None:
    return try_at_once(call) or in_slices(call)
