"""Whether a store's trials came from the computation that is about to add to it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from hopjax.core.inputs.checks import require
from hopjax.ensemble.grid import Point
from hopjax.ensemble.job import Job
from hopjax.ensemble.store import Chunk, Store
from hopjax.ensemble.workers import Workers

SAMPLE = 32  # stored trials that are rerun for each program, where programs cannot be compared
_ROUNDING = 1e-5  # of a float output's largest value in a trial

_CURE = "Use a new store; hj.ensemble.load still opens this one."


class StoredTrial(NamedTuple):
    """One finished trial."""

    point: Point
    number: int
    outputs: dict[str, np.ndarray]
    width: int  # of the batch in which it ran, which may affect its rounding


class Audit:
    """Compares each chunk's origin with a job, and keeps a sample of its trials to rerun."""

    def __init__(self, job: Job, store: Store, may_upgrade: bool) -> None:
        self.job, self.store, self.may_upgrade = job, store, may_upgrade
        self.upgrades = store.upgrades()
        self.pending: dict[str, Any] = {}  # upgrades that stand once their samples are rerun
        self._samples: dict[str, list[tuple[float, StoredTrial]]] = defaultdict(list)
        self._random = np.random.default_rng(0)

    def inspect(self, chunk: Chunk) -> None:
        """Refuse a chunk of another computation."""
        name = json.dumps([chunk.origin["program"], chunk.origin["static"]], sort_keys=True)
        origin = chunk.origin | self.upgrades.get(name, {})
        self._refuse(self._other_call(origin))
        if name not in self.pending and (difference := self._other_program(origin)):
            if not self.may_upgrade:
                self._refuse(difference + self._upgrade_advice(origin))
            current = self.job.origin_at(self.job.static_at(chunk.points[0]))
            parts = "parameters", "static", "program", "versions"
            self.pending[name] = {part: current[part] for part in parts}
        self._sample(self._samples[name], chunk)

    def trials_to_rerun(self, unfinished: list[Point]) -> list[StoredTrial]:
        """Given the static arguments at which there is work left."""
        samples = {name: [trial for _, trial in kept] for name, kept in self._samples.items()}
        first_static, _ = next(self.job.groups(self.job.grid.points))
        if any(map(self.job.calls_python, [first_static, *unfinished])):
            return [trial for sample in samples.values() for trial in sample]
        if self.pending:
            return [trial for name in self.pending for trial in samples[name]]
        # One whose program must be compiled anyway, if there is one.
        trials = [trial for sample in samples.values() for trial in sample] if unfinished else []
        return sorted(trials, key=lambda one: self.job.static_at(one.point) not in unfinished)[:1]

    def _sample(self, kept: list[tuple[float, StoredTrial]], chunk: Chunk) -> None:
        """The trials with the lowest random lots are a uniform sample of all."""
        lots = self._random.random(len(chunk.trial))
        for row in np.argsort(lots)[:SAMPLE]:
            outputs = {name: values[row].copy() for name, values in chunk.outputs.items()}
            point, width = chunk.points[chunk.point[row]], chunk.origin.get("width", 1)
            kept.append((lots[row], StoredTrial(point, int(chunk.trial[row]), outputs, width)))
        kept[:] = sorted(kept, key=lambda pair: pair[0])[:SAMPLE]

    def _other_call(self, stored: dict[str, Any]) -> str | None:
        ours = self.job.origin
        for part in ("key", "settings"):
            if stored[part] != ours[part]:
                return f"different {part} ({stored[part]}, not {ours[part]})"
        if (shared := stored.get("shared", [])) != ours["shared"]:
            return f"different parameters shared ({shared}, not {ours['shared']})"
        for part, what in (("parameters", "parameters"), ("dims", "outputs")):
            if set(stored[part]) != set(ours[part]):
                return f"different {what} ({sorted(stored[part])}, not {sorted(ours[part])})"
        return None

    def _other_program(self, stored: dict[str, Any]) -> str | None:
        dtypes = {name: kind for name, kind in stored["parameters"].items() if kind != "static"}
        if set(dtypes) != set(self.job.dtypes):
            return f"different parameters traced ({sorted(dtypes)}, not {sorted(self.job.dtypes)})"
        try:
            if stored["program"] == self.job.fingerprint(stored["static"], dtypes):
                return None
        except Exception as error:
            if stored["versions"] == self.job.origin["versions"]:
                return f"a trial that ran at {stored['static']}, where this one raises {error!r}"
        return "a different trial function, or different values that it uses"

    def _upgrade_advice(self, stored: dict[str, Any]) -> str:
        if stored["versions"] == self.job.origin["versions"]:
            return ""
        return (
            f", under other versions ({stored['versions']}). If only the versions changed, pass "
            f"upgrade_store=True or --upgrade-store, which reruns up to {SAMPLE} stored trials of "
            "each program and goes on if they agree"
        )

    def _refuse(self, difference: str | None) -> None:
        require(
            difference is None, f"The store {self.store.path} was made with {difference}. {_CURE}"
        )


def require_same_results(job: Job, stored: list[StoredTrial], store: Store, memory: int) -> None:
    """Rerun stored trials, and refuse if any differs. Every host must call this."""
    for old, new in _rerun(job, stored, memory):
        for name, values in old.outputs.items():
            require(
                _agree(values, new[name]),
                f"Trial {old.number} at {old.point} gave {name} = {values!s:.60} in the store "
                f"{store.path}, and now gives {new[name]!s:.60}. {_CURE}",
            )


def _rerun(
    job: Job, stored: list[StoredTrial], memory: int
) -> Iterator[tuple[StoredTrial, dict[str, np.ndarray]]]:
    for width in sorted({trial.width for trial in stored}):
        alike = [trial for trial in stored if trial.width == width]
        points, numbers = [one.point for one in alike], np.array([one.number for one in alike])
        for static, places in job.groups(points):
            workers = Workers(job.traced(static), job.root_key, width, memory, job.devices)
            for first in range(0, len(places), workers.largest_chunk):
                part = places[first : first + workers.largest_chunk]
                outputs = workers.run(job.tasks(points, part, numbers[part]))
                for row, place in enumerate(part):
                    yield alike[place], {name: values[row] for name, values in outputs.items()}


def _agree(old: np.ndarray, new: np.ndarray) -> bool:
    """Integers must be equal. Floats may be rounded otherwise by another device or compiler."""
    if old.shape != new.shape:
        return False
    if old.dtype.kind in "biu":
        return np.array_equal(old, new)
    size = np.abs(old[np.isfinite(old)]).max(initial=0)
    return np.allclose(new, old, rtol=0, atol=_ROUNDING * size, equal_nan=True)
