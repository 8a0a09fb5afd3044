"""Plain calls, a slice of steps at a time on every core. Python sees Ctrl-C between slices."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int

from hopjax.core.backend import cpu
from hopjax.core.backend.parallel import count_workers, threads
from hopjax.core.backend.pytrees import filter_jit
from hopjax.core.engine.stepper import fast_stepper
from hopjax.core.inputs.checks import is_concrete
from hopjax.core.result import Result
from hopjax.core.running.call import Call, Settings
from hopjax.core.running.devices import choose_loop
from hopjax.core.running.loop import Cues, Loop, Plan, Progress, begin
from hopjax.core.running.observer import Observer, Records, Sight
from hopjax.core.running.watch import Watch
from hopjax.core.updates.spins import cues_together

_SLICE_SECONDS = 0.3
_GROWTH = 256  # the most by which a slice outgrows the one before
_VISITS_PER_WORKER = 2**14  # with less work than this, starting a thread costs more than it saves
_COST_OF_MEETING = 8  # in such starts
_SIGHT_BYTES, _MOST_SIGHTS = 2**23, 256  # that the workers keep for an observer before they meet


class _TracedError(Exception):
    """A model hides a traced value in a function."""


class _Keeping(Loop):
    """A worker's loop. An observer needs all the cues, so it only keeps sights of its own."""

    def observe(self, records: Records, now: Progress) -> Records:
        observer = self.settings.observer
        return (
            records
            if observer is None
            else observer.write(records, lambda: self.sight(now), now.taken)
        )


@dataclass
class _Worker:
    """Some cues, and how far they have come."""

    loop: Loop
    progress: Progress
    records: Records = None
    taken: int = 0
    slice_length: int = 1
    is_finished: bool = False

    def arguments(self, stop: int) -> tuple[Any, ...]:
        return self.records, self.loop, self.progress, np.array(stop, np.int32)

    def work(self, take_slice: Callable[..., Any], stop: int, watch: Watch) -> None:
        while self.taken < stop and not (self.is_finished or watch.is_over):
            began, n_steps = time.perf_counter(), min(self.slice_length, stop - self.taken)
            self.taken += n_steps
            self.records, self.progress, is_finished = take_slice(*self.arguments(self.taken))
            if not is_concrete(is_finished):
                raise _TracedError
            self.is_finished = bool(is_finished)
            on_time = n_steps * _SLICE_SECONDS / (time.perf_counter() - began)
            self.slice_length = max(1, int(min(on_time, _GROWTH * self.slice_length)))
            watch.report(self.taken)


def in_slices(call: Call) -> Result | None:
    """The result, with the cues shared among the cores where that is a gain; None if traced."""
    settings, n_workers = call.settings, _count_workers(call)
    kind, n_shares = choose_loop(settings)
    plan, shares, records, sights = _deal(call, n_shares * n_workers, n_workers)
    if not is_concrete(plan.first_step):
        return None
    try:
        if n_workers == 1:
            team = [_Worker(kind(settings, plan, cues), start, records) for cues, start in shares]
            _finish(team)
            return _result(team, settings, team[0].records)
        pairs = zip(shares, sights, strict=True)
        team = [_Worker(_Keeping(settings, plan, cues), start, own) for (cues, start), own in pairs]
        return _result(team, settings, _finish(team, settings.observer, records))
    except _TracedError:
        return None


def _count_workers(call: Call) -> int:
    """Workers meet for an observer, so the steps between two meetings must repay that."""
    settings, states = call.settings, call.states
    fast = fast_stepper(settings.network, settings.dynamics)
    device, *others = states.devices()
    if fast is None or not fast.is_scalar or others:
        return 1
    if settings.observer is None:
        visits = states.size * (1 if settings.settles else int(settings.steps))
    else:
        between = int(settings.observer.every) * _count_sights(settings.observer)
        visits = states.size * min(between, int(settings.steps)) // _COST_OF_MEETING
    n_parts = states.size // states.shape[-1] // cues_together(settings.dynamics)
    return count_workers(device, min(n_parts, visits // _VISITS_PER_WORKER))


def _count_sights(observer: Observer) -> int:
    n_cues, n_units = observer.rows.shape
    each = n_cues * (16 + n_units * observer.sees_states)
    return int(np.clip(_SIGHT_BYTES // each, 1, _MOST_SIGHTS))


def _finish(
    team: list[_Worker], observer: Observer | None = None, records: Records = None
) -> Records:
    """Take every step. The workers meet whenever they have no room to keep more for `observer`."""
    loop, stop, n_seen = team[0].loop, 0, 0
    total = int(loop.settings.steps)
    take_slice = _slice if len(team) == 1 else _slice.compile(*team[0].arguments(0))
    with threads(len(team)) as map_at_once, Watch(total) as watch:
        while stop < total:
            count = (
                0
                if observer is None
                else min(_count_sights(observer), int(observer.n_records) - n_seen)
            )
            stop = int(observer.taken_at(n_seen + count - 1)) if observer and count else total
            map_at_once(partial(_Worker.work, take_slice=take_slice, stop=stop, watch=watch), team)
            if count:
                sights = [worker.records for worker in team]
                records = _observe(records, Loop(*loop), sights, *np.int32([n_seen, count]))
                n_seen += count
    return records


def _result(team: list[_Worker], settings: Settings, records: Records) -> Result:
    shares = [(worker.loop.cues, worker.progress) for worker in team]
    return _gather(records, settings, team[0].loop.plan, shares)


@filter_jit
def _deal(
    call: Call, n_shares: int, n_workers: int
) -> tuple[Plan, list[tuple[Cues, Progress]], Records, list[Sight | None]]:
    """Also gives each of several workers its room for sights."""
    plan, cues, start, records = begin(call, n_shares)
    if n_workers == 1:
        return plan, [(cues, start)], records, [None]

    def share(worker: int) -> tuple[Cues, Progress]:
        return jax.tree.map(
            lambda a: jnp.split(a, n_workers)[worker] if a.ndim else a, (cues, start)
        )

    def room(cues: Cues, start: Progress) -> Sight | None:
        if call.settings.observer is None:
            return None
        sight = jax.eval_shape(lambda: Loop(call.settings, plan, cues).sight(start))
        count = _count_sights(call.settings.observer)
        return jax.tree.map(lambda kind: jnp.zeros((count, *kind.shape), kind.dtype), sight)

    shares = list(map(share, range(n_workers)))
    return plan, shares, records, [room(*share) for share in shares]


@partial(filter_jit, donate_first=True, compiler_options=cpu.WIDEST_VECTORS)
def _slice(
    records: Records, loop: Loop, start: Progress, stop: Int[Array, ""]
) -> tuple[Records, Progress, Array]:
    end, records = loop.until(stop, start, records)
    return records, end, loop.is_finished(end)


@partial(filter_jit, donate_first=True)
def _observe(
    records: Records, loop: Loop, sights: list[Sight], first: Array, count: Array
) -> Records:
    def observe(row: Array, records: Records) -> Records:
        sight = _joined(jax.tree.map(lambda array: array[row], sights))
        taken = loop.settings.observer.taken_at(first + row)  # type: ignore[union-attr]
        return loop.record(records, lambda: sight, taken)

    return lax.fori_loop(jnp.int32(0), count, observe, records)


@filter_jit
def _gather(
    records: Records, settings: Settings, plan: Plan, shares: list[tuple[Cues, Progress]]
) -> Result:
    cues, end = _joined(shares)
    return Loop(settings, plan, cues).conclude(end, records)


def _joined(shares: list[Any]) -> Any:
    """A worker whose cues have all stopped is behind in its counts of steps."""

    def join(*arrays: Array) -> Array:
        if arrays[0].ndim:
            return jnp.concatenate(arrays)
        return jnp.stack(arrays).max() if arrays[0].dtype == jnp.int32 else arrays[0]

    return shares[0] if len(shares) == 1 else jax.tree.map(join, *shares)
