"""How a search spends its sweeps and its seconds.

1. Each restart descends from its start. The costs of flips there set the temperatures.
2. A trial: a few short runs, and one of medium length.
3. If the short runs did as well, as they do under penalties, they get half of the budget.
4. One long run takes the rest.

Every run starts from its restart's best state, and ends in a descent.
"""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int8

from hopjax.core.backend.cpu import VECTOR
from hopjax.core.backend.mesh import off_the_mesh, without_mesh
from hopjax.core.backend.parallel import threads
from hopjax.core.restarts import Pace, worker_devices
from hopjax.core.running.deadline import Deadline
from hopjax.core.running.watch import Watch
from hopjax.ising.annealers import Prepared, Slice, cool, fits_lanes, prepare
from hopjax.ising.descent import Descent, Minima
from hopjax.ising.problems import Ising

_HOT, _COLD = 0.3, 0.065  # of the mean cost of a flip at a local minimum
_COLD_FOR_CHEAPEST = 0.25  # of the cost below which a tenth lie, if that is colder
_HOTTEST_SHORT = 8  # in such hot temperatures
_SHORT_RUN = 16  # sweeps
_DESCENT = 64  # the sweeps that one counts as, in a short run
_SHORT_TRIAL, _TRIAL, _SHORT_SHARE = 0.02, 0.06, 0.5  # where these stages end, of the budget
_GROWTH = 4  # from run to run, on the way to a target
_LONGEST = 2**30  # sweeps in one run


class Budget(NamedTuple):
    """A search ends at the first of these limits."""

    steps: float  # for each restart, over all its runs
    deadline: Deadline
    fraction: float = 1  # of the time that is left
    target: float = -math.inf


@dataclass
class _Limits:
    """What all workers watch."""

    steps: float
    seconds: float
    target: float
    deadline: Deadline
    began: float
    watch: Watch
    has_target: bool = False

    def seconds_until(self, fraction: float) -> float:
        if self.has_target or self.deadline.is_interrupted or self.watch.is_over:
            return 0
        return self.began + fraction * self.seconds - self.deadline.elapsed

    def report(self, taken: int) -> None:
        spent = max(taken / self.steps, (self.deadline.elapsed - self.began) / self.seconds)
        self.watch.report(min(100, int(100 * spent)))


class _Worker:
    """Some restarts on one core or device, each with the best state that it has found."""

    def __init__(
        self, prepared: Prepared, device: Any, restarts: np.ndarray, starts: np.ndarray
    ) -> None:
        self.annealer, self.restarts = jax.device_put((prepared.annealer, restarts), device)
        self.prepared, self.device, self.starts = prepared, device, starts
        self.taken, self.pace = 0, Pace()
        self.next_length = _GROWTH * _SHORT_RUN  # of the runs on the way to a target

    def compile(self, descent: Descent) -> None:
        example = self._placed(self.starts), self.restarts, _slice_of((1, 1), 1, 1, 1, 0)
        self._cool, self._descent = cool.compile(self.annealer, *example), descent

    def begin(self, limits: _Limits) -> Minima:
        """Descend from the starts. No later descent is likely to take longer."""
        began = time.perf_counter()
        self.best = self._descent(self.starts)
        self.reserve, self.limits = time.perf_counter() - began, limits
        self.pace.rate = _DESCENT / self.reserve
        limits.has_target |= bool(self.best.energies.min() <= limits.target)
        return self.best

    def sweeps_until(self, fraction: float) -> int:
        """How many fit before this fraction of the budget is spent, with time left to descend."""
        in_time = (self.limits.seconds_until(fraction) - self.reserve) * self.pace.rate
        return int(max(0, min(fraction * self.limits.steps - self.taken, in_time, _LONGEST)))

    def run(self, temperatures: Any, fraction: float, longest: int = _LONGEST) -> np.ndarray:
        """Cool once, within this fraction of the budget. Gives the energies that it reached."""
        left = min(longest, self.sweeps_until(fraction))
        if left == 0:
            return np.full(len(self.starts), np.inf)
        is_graded = self.prepared.dtype != np.int8
        states, stride = self._placed(self.starts if is_graded else self.best.spins), 1 / left
        while left:
            length = min(left, self.pace.length)
            part = _slice_of(temperatures, stride, left, length, self.taken)
            states = self.pace.timed(length, self._cool, self.annealer, states, self.restarts, part)
            self.taken, left, longest = self.taken + length, left - length, longest - length
            self.limits.report(self.taken)
            # Under a time limit, the rest of the schedule is stretched to what now seems to fit.
            fitting = min(longest, self.sweeps_until(fraction)) if left else 0
            if fitting not in (0, left):
                stride *= left / fitting
            left = fitting
        return self._keep(self._descent(np.asarray(states)))

    def run_short(self, temperatures: Any, fraction: float, random: np.random.Generator) -> float:
        """Many short runs, each from a temperature of its own. Gives the least energy reached."""
        (hot, cold), least = temperatures, math.inf
        while self.sweeps_until(fraction) >= _SHORT_RUN:
            start = cold * (_HOTTEST_SHORT * hot / cold) ** random.random()
            least = min(least, self.run((start, cold), fraction, _SHORT_RUN).min())
            self.taken += _DESCENT
        return least

    def _keep(self, found: Minima) -> np.ndarray:
        is_as_good = found.energies <= self.best.energies  # so that equal states are explored
        self.best.spins[is_as_good] = found.spins[is_as_good]
        self.best.energies[is_as_good] = found.energies[is_as_good]
        self.limits.has_target |= bool(found.energies.min() <= self.limits.target)
        return found.energies

    def _placed(self, states: np.ndarray) -> Array:
        return jax.device_put(states.astype(self.prepared.dtype), self.device)


def _slice_of(temperatures: Any, stride: float, left: int, length: int, taken: int) -> Slice:
    reals = (np.array(number, np.float32) for number in (*temperatures, stride))
    counts = (
        np.array(left, np.int32),
        np.array(length, np.int32),
        np.array(taken % 2**32, np.uint32),
    )
    return Slice(*reals, *counts)  # type: ignore[call-arg]


def search(
    ising: Ising,
    starts: Int8[np.ndarray, "restarts units"],
    method: str,
    budget: Budget,
    key: Array,
    is_warm: bool = False,
) -> Int8[np.ndarray, "restarts units"]:
    """Each restart's best state. If the starts are `is_warm`, its long run does not melt them."""
    deadline, n_restarts = budget.deadline, len(starts)
    ends = deadline.elapsed + budget.fraction * (deadline.seconds - deadline.elapsed)
    devices = worker_devices(-(-n_restarts // VECTOR) if fits_lanes(ising) else n_restarts)
    size = -(-n_restarts // len(devices))
    shares = np.arange(len(devices) * size, dtype=np.int32).reshape(-1, size)[
        : -(-n_restarts // size)
    ]
    with without_mesh():
        prepared = prepare(ising, method, off_the_mesh(key), deadline)
        descent = Descent(ising, size, deadline.paused)
        team = [
            _Worker(prepared, device, share, starts[share.clip(max=n_restarts - 1)])
            for device, share in zip(devices, shares, strict=False)
        ]
        with deadline.paused():
            for worker in team:
                worker.compile(descent)
        with threads(len(team)) as map_at_once, Watch(100, "%") as watch:
            seconds = max(ends - deadline.elapsed, 1e-9)
            limits = _Limits(
                budget.steps, seconds, budget.target, deadline, deadline.elapsed, watch
            )

            def on_each(work: Callable[[_Worker], Any]) -> list[Any]:
                return map_at_once(work, team)

            first = on_each(lambda worker: worker.begin(limits))
            costs = np.concatenate([minima.costs for minima in first])[:n_restarts]
            hot, cold = _temperatures(costs / prepared.unit)
            if method == "graded":
                on_each(lambda worker: worker.run((hot, cold), 1))
            else:
                seed = np.asarray(jax.random.key_data(key)).tolist()
                _spend(on_each, (hot, cold), seed, budget.target > -math.inf, is_warm, n_restarts)
    return np.concatenate([worker.best.spins for worker in team])[:n_restarts]


def _spend(
    on_each: Callable[..., list[Any]],
    temperatures: tuple[float, float],
    seed: list[int],
    has_target: bool,
    is_warm: bool,
    n_restarts: int,
) -> None:
    hot, cold = temperatures
    long_range = math.sqrt(hot * cold) if is_warm else hot, cold

    def run_short(fraction: float) -> None:
        stream = [*seed, round(100 * fraction)]
        on_each(
            lambda worker: worker.run_short(temperatures, fraction, np.random.default_rng(stream))
        )

    def run_longer_and_longer(worker: _Worker, fraction: float) -> None:
        """So that a target is met in little more than the time that it needs."""
        while has_target and _GROWTH * worker.next_length <= worker.sweeps_until(fraction):
            worker.run(long_range, fraction, worker.next_length)
            worker.next_length *= _GROWTH

    on_each(lambda worker: run_longer_and_longer(worker, _SHORT_TRIAL / 2))
    run_short(_SHORT_TRIAL)
    short = np.concatenate(on_each(lambda worker: worker.best.energies))[:n_restarts]
    medium = np.concatenate(on_each(lambda worker: worker.run(long_range, _TRIAL)))[:n_restarts]
    if short.min() <= medium.min() < math.inf:
        run_short(_SHORT_SHARE)
    on_each(lambda worker: run_longer_and_longer(worker, 1))
    on_each(lambda worker: worker.run(long_range, 1))


def _temperatures(costs: np.ndarray) -> tuple[float, float]:
    sample = costs.ravel()[:: 1 + costs.size // 2**14]
    sample = sample[sample > 1e-9 * sample.max()] if sample.max() > 0 else np.ones(1)
    cold = min(_COLD * sample.mean(), _COLD_FOR_CHEAPEST * np.quantile(sample, 0.1))
    return _HOT * sample.mean(), cold
