"""The sweep: every trial at every point, chunk by chunk."""

import dataclasses
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import jax
import numpy as np
import xarray as xr
from jaxtyping import Array
from tqdm.auto import tqdm

from hopjax.core.backend.mesh import off_the_mesh, without_mesh
from hopjax.core.backend.parallel import devices_in_use
from hopjax.core.inputs.checks import as_count, as_one_key, is_concrete, require
from hopjax.core.inputs.memory import device_memory
from hopjax.ensemble.grid import Grid, Point
from hopjax.ensemble.hosts import on_first_host, require_agreement
from hopjax.ensemble.job import Job
from hopjax.ensemble.results import Table
from hopjax.ensemble.resuming import Audit, StoredTrial, require_same_results
from hopjax.ensemble.store import Chunk, Store
from hopjax.ensemble.trials import Trial
from hopjax.ensemble.workers import Workers
from hopjax.files.atomic import PathLike

_GROWTH = 8  # the most by which a chunk, or a batch, outgrows the one before


def sweep(
    trial: Trial,
    grid: Mapping[str, Any],
    *,
    trials: int | Callable[[Point], int],
    key: Array,
    store: PathLike | None = None,
    static: str | Collection[str] = (),
    dims: Mapping[str, Sequence[str]] | None = None,
    memory: float | None = None,
    chunk_size: int | None = None,
    progress: bool = True,
    upgrade_store: bool = False,
    shapes: Callable[[Point], Point] | None = None,
    shared: str | Collection[str] = (),
) -> xr.Dataset:
    """Call `trial(key, **point)`, which returns a dict of arrays, `trials` times at each point.

    A trial's key depends only on `key`, its point's names and values, and its number.

    Args:
        grid: the values of each parameter, as numbers or strings.
        trials: a number, or a function that gives one from a point, as a dict. Points with fewer
            are filled up with NaN, which `summarize` leaves out.
        store: a folder that keeps finished trials, so that a later call does only the rest.
        static: the parameters that set shapes. Each value compiles anew; strings are always static.
        dims: names for the axes of outputs that are arrays, such as {"overlap": ["cue"]}.
        memory: the bytes that batching may take on a device; by default a quarter of all.
        chunk_size: the most trials between writes to the store; by default it is set by the clock.
        progress: whether to show a progress bar.
        upgrade_store: go on with a store that another version of jax or hopjax made, if a sample
            of its trials, 32 for each static point, gives the same results again.
        shapes: gives further static arguments of the trial from a point, such as a number of rows.
            Points that share them share a program. They do not change a trial's key.
        shared: parameters that do not change a trial's key, so that all their values see the same
            quenched disorder.
    """
    key = as_one_key(key)
    require(is_concrete(key), "sweep runs on the host. Call it outside jit and vmap.")
    budget = on_first_host(device_memory) / 4 if memory is None else memory
    require(0 < budget < np.inf, f"memory must be a positive number of bytes, not {memory}.")
    limit = np.inf if chunk_size is None else as_count("chunk_size", chunk_size, minimum=1)
    axes = Grid(grid, static, shared)
    asked = [trials(dict(point)) if callable(trials) else trials for point in axes.points]
    counts = [as_count("trials", count, minimum=1) for count in asked]
    devices, shapes = devices_in_use(), shapes or (lambda point: {})
    with ExitStack() as cleanup:
        cleanup.enter_context(without_mesh())  # each trial runs on one device alone
        job = Job(trial, axes, off_the_mesh(key), dims or {}, axes.traced_dtypes(), shapes, devices)
        settings = axes.points, counts, budget, limit, store is None, upgrade_store
        require_agreement(
            lambda: (settings, [job.origin_at(values) for values, _ in job.groups(axes.points)])
        )
        if store is None:
            shelf, table = None, Table(axes, counts, job.outputs)
        else:
            shelf = Store(store)
            cleanup.callback(shelf.release)
            on_first_host(shelf.claim)
            job = _with_stored_floats(job, on_first_host(shelf.parameters))
            table = _resume(job, counts, shelf, upgrade_store, int(budget))
        hidden = not progress or jax.process_index() > 0
        bar = tqdm(total=table.wanted.sum(), initial=table.done.sum(), unit="trial", disable=hidden)
        cleanup.enter_context(bar)
        run = _Run(job, table, shelf, bar, int(budget), limit)
        for values, points in job.groups(axes.points):
            run.finish(values, points)
    return table.dataset(job.origin)


def _with_stored_floats(job: Job, stored: Mapping[str, str]) -> Job:
    """A parameter that the store took as a float stays one, though this grid lists only 0 and 1."""
    floats = {name: stored[name] for name in job.dtypes if stored.get(name, "").startswith("float")}
    dtypes = dict(job.dtypes) | floats
    return job if dtypes == job.dtypes else dataclasses.replace(job, dtypes=dtypes)


def _resume(job: Job, trials: list[int], store: Store, may_upgrade: bool, memory: int) -> Table:
    """What the store holds of this job, once the two are known to agree."""

    def read() -> tuple[Table, list[StoredTrial], dict[str, Any]]:
        table, audit = Table(job.grid, trials, job.outputs), Audit(job, store, may_upgrade)
        for chunk in store.chunks():
            audit.inspect(chunk)
            table.fill(chunk)
        groups, waiting = job.groups(job.grid.points), table.waiting
        unfinished = [static for static, points in groups if waiting[points].any()]
        return table, audit.trials_to_rerun(unfinished), audit.pending

    table, sample, upgrades = on_first_host(read)
    require_same_results(job, sample, store, memory)
    if upgrades:
        on_first_host(partial(store.add_upgrades, upgrades))
    return table


class _Run:
    """Fills a table's empty slots."""

    def __init__(
        self, job: Job, table: Table, store: Store | None, bar: tqdm, memory: int, limit: float
    ) -> None:
        self.job, self.table, self.store, self.bar = job, table, store, bar
        self.memory, self.limit, self.started = memory, limit, time.monotonic()

    def finish(self, static: Point, points: np.ndarray) -> None:
        """Do what is left at some points that share their static values."""
        # Trial by trial across the points, so that chunks cost alike and an unfinished store
        # covers the whole grid.
        waiting = np.flatnonzero(self.table.waiting[points].T)
        n_tasks = int(min(self.table.counts[points].sum(), self.limit))
        traced, key = self.job.traced(static), self.job.root_key
        workers = Workers.for_job(traced, key, n_tasks, self.memory, self.job.devices)
        origin = self.job.origin if self.store is None else self.job.origin_at(static)
        size = workers.smallest_chunk
        while len(waiting):
            size, began = int(min(size, workers.largest_chunk, self.limit)), time.monotonic()
            trial, place = np.divmod(waiting[:size], len(points))
            chunk = self._compute(workers, origin, points[place], trial.astype(np.int32))
            self.table.fill(chunk)
            self.bar.update(len(trial))
            waiting = waiting[size:]
            on_time = int(size * on_first_host(partial(self._keep, chunk, began)))
            # Wider batches compile anew, which only a job with several chunks to go repays.
            wider = _GROWTH * workers.smallest_chunk
            is_worthwhile = len(waiting) > _GROWTH * min(on_time, workers.largest_chunk)
            if (
                workers.width < workers.widest
                and wider <= min(on_time, self.limit)
                and is_worthwhile
            ):
                workers = workers.widened(_GROWTH)
            rounds = min(on_time, _GROWTH * size) // workers.smallest_chunk
            size = workers.smallest_chunk * max(1, rounds)

    def _compute(
        self, workers: Workers, origin: Any, points: np.ndarray, trials: np.ndarray
    ) -> Chunk:
        distinct, places = np.unique(points, return_inverse=True)
        visited = [self.job.grid.points[number] for number in distinct]
        try:
            outputs = workers.run(self.job.tasks(visited, places, trials))
        except jax.errors.JaxRuntimeError as error:
            error.add_note(
                f"This was in trials {trials.min()} to {trials.max()} of {visited!s:.200}."
            )
            raise
        notes = {"width": workers.width, "trials": self.table.counts[distinct].tolist()}
        return Chunk(origin | notes, visited, places, trials, outputs)

    def _keep(self, chunk: Chunk, began: float) -> float:
        """Store a chunk, and say how many times as long it should have lasted."""
        now = time.monotonic()
        if self.store is not None:
            self.store.add(chunk)
        # A killed run loses about a second, or 2% of a long run up to a minute.
        target = np.clip((now - self.started) / 50, 1, 60)
        return target / max(now - began, 1e-6)
