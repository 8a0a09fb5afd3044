"""The restarts of a tour network, in batches that keep every core busy, under a deadline."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from hopjax.core.backend.keys import step_key
from hopjax.core.backend.mesh import off_the_mesh, without_mesh
from hopjax.core.backend.parallel import threads
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.dynamics import Carry
from hopjax.core.engine.cue_axes import first_carry
from hopjax.core.inputs.memory import device_memory
from hopjax.core.restarts import Pace, worker_devices
from hopjax.core.running.deadline import Deadline
from hopjax.core.running.watch import Watch
from hopjax.tsp.methods import Setup, set_up
from hopjax.tsp.wiring import DistanceTable

Outputs = Float[np.ndarray, "restarts units"]

_UNITS_IN_CACHE = 2**15
_UNITS_IN_A_HURRY = 2**12  # under a time limit, a few whole runs beat many that are cut short
_BYTES_PER_UNIT = 100
_RESERVE = 0.05  # of a time limit, for reading the tours


def each_restart(
    table: DistanceTable,
    method: str,
    keys: Array,
    steps: int,
    deadline: Deadline,
    report: Callable[[int], Any],
) -> Outputs:
    """The final outputs for each key, or for those that the deadline allows; at least one.

    `report` is told of each batch, by its number of restarts.
    """
    devices, n_restarts = worker_devices(len(keys)), len(keys)
    size = _batch_size(devices, n_restarts, table.distances.size, deadline)
    batches = np.arange(-(-n_restarts // size) * size).reshape(-1, size)
    with without_mesh(), Watch(steps * math.ceil(len(batches) / len(devices))) as watch:
        keys, table = off_the_mesh((keys, table))
        with deadline.paused():
            words = np.asarray(jax.random.key_data(keys))[batches.clip(max=n_restarts - 1)]
            team = [
                _Worker(table, method, steps, device, words[0]) for device in devices[: len(words)]
            ]

        def work(place: int) -> list[tuple[int, Outputs]]:
            found: list[tuple[int, Outputs]] = []
            for batch in range(place, len(batches), len(team)):
                outputs = team[place].run(words[batch], deadline, watch, may_give_up=bool(found))
                if outputs is None:
                    break
                found.append((batch, outputs[batches[batch] < n_restarts]))
                report(len(found[-1][1]))
            return found

        with threads(len(team)) as map_at_once:
            found = dict(pair for part in map_at_once(work, range(len(team))) for pair in part)
    return np.concatenate([found[batch] for batch in sorted(found)])


def _batch_size(devices: list[Any], n_restarts: int, n_units: int, deadline: Deadline) -> int:
    room = _UNITS_IN_CACHE if deadline.seconds == math.inf else _UNITS_IN_A_HURRY
    if devices[0].platform != "cpu":
        room = device_memory() // _BYTES_PER_UNIT
    rounds = math.ceil(n_restarts / len(devices) / max(1, room // n_units))
    return math.ceil(n_restarts / len(devices) / rounds)


class _Worker:
    """Runs one batch after another on a core or a device."""

    def __init__(
        self, table: DistanceTable, method: str, steps: int, device: Any, words: np.ndarray
    ) -> None:
        self.arguments, self.steps = (jax.device_put(table, device), method, steps), steps
        self.pace, self.taken, self.last_seconds = Pace(), 0, 0.0
        self._begin = _begin.compile(words, *self.arguments)
        self._advance = _advance.compile(*self._begin(words, *self.arguments), *_stretch(0, 0, 0))

    def run(self, words: np.ndarray, deadline: Deadline, watch: Watch, may_give_up: bool) -> Any:
        """Short of time, a first batch skips steps of its schedule, and a later one gives None."""

        def seconds_left() -> float:
            reserve = 0 if deadline.seconds == math.inf else _RESERVE * deadline.seconds
            return 0 if watch.is_over else deadline.left - reserve

        if may_give_up and seconds_left() <= self.last_seconds:
            return None
        began, position, left = deadline.elapsed, 0, self.steps
        setup, keys, carry = self._begin(words, *self.arguments)
        while left > 0:
            length = min(left, self.pace.length)
            span = (self.steps - position) * length // left
            stretch = _stretch(position, span, length)
            carry, outputs = self.pace.timed(length, self._advance, setup, keys, carry, *stretch)
            position, self.taken = position + span, self.taken + span
            watch.report(self.taken)
            left = int(min(self.steps - position, seconds_left() * self.pace.rate))
        self.last_seconds = deadline.elapsed - began
        return None if may_give_up and position < self.steps else np.asarray(outputs)


def _stretch(position: int, span: int, length: int) -> list[np.ndarray]:
    return [np.array(count, np.int32) for count in (position, span, length)]


@filter_jit
def _begin(
    words: Array, table: DistanceTable, method: str, steps: int
) -> tuple[Setup, Array, Carry]:
    keys = jax.random.wrap_key_data(words, impl="threefry2x32")
    setup = set_up(keys, table, method, steps)
    return setup, keys, first_carry(setup.dynamics, setup.network, setup.starts)


@filter_jit
def _advance(
    setup: Setup, keys: Array, carry: Carry, position: Array, span: Array, length: Array
) -> tuple[Carry, Array]:
    """Take `length` steps, spread evenly over the next `span` of the schedule."""
    skipped = (span - length).astype(float) / length.astype(float)

    def step(turn: Array, carry: Carry) -> Carry:
        index = position + turn + jnp.round(skipped * (turn + 1).astype(float)).astype(jnp.int32)
        return setup.dynamics.step(setup.network, carry, index, step_key(keys, index))

    end = lax.fori_loop(jnp.int32(0), length, step, carry)
    is_sound = setup.network.accepts(setup.starts) & ~setup.dynamics.failed(end)
    return end, jnp.where(is_sound[:, None], setup.network.outputs(end.states), jnp.nan)
