"""What a parameter sweep computes: its trial, traced for each shape, and how to run some trials."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import jax
import numpy as np
from jaxtyping import Array

from hopjax.core.backend.closures import Closure
from hopjax.core.inputs.checks import as_keys, require
from hopjax.ensemble.grid import Grid, Point, label
from hopjax.ensemble.results import COUNTS
from hopjax.ensemble.trials import Trial, fingerprint, trace_trial
from hopjax.ensemble.workers import Tasks

Dtypes = Mapping[str, str]  # of each traced parameter

_SETTINGS = ("jax_enable_x64", "jax_threefry_partitionable")


@dataclass
class Job:
    """A trial, traced for every static point before any work, so that its faults show at once.

    Attributes:
        shapes: gives further static arguments of the trial, which follow from a point.
    """

    trial: Trial
    grid: Grid
    key: Array
    dims: Mapping[str, Sequence[str]]
    dtypes: Dtypes
    shapes: Callable[[Point], Point]
    devices: Sequence[Any]
    _traced: dict[str, Closure] = field(init=False, default_factory=dict)
    _fingerprints: dict[str, str] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.root_key = as_keys(self.key)
        first, *others = (static for static, _ in self.groups(self.grid.points))
        self.outputs = self.traced(first).outputs
        for static in others:
            expected, found = _describe(self.outputs), _describe(self.traced(static).outputs)
            require(
                found == expected,
                f"The trial's output changes shape: {expected} at {first}, but {found} at "
                f"{static}. Reduce it to a fixed shape, or run a sweep for each.",
            )
        words, generator = jax.random.key_data(self.key).tolist(), jax.random.key_impl(self.key)
        self.origin: dict[str, Any] = {
            "key": f"{generator} {words}",
            "seed": words[1] if str(generator) == "threefry2x32" and words[0] == 0 else None,
            "parameters": dict.fromkeys(self.grid.static, "static") | dict(self.dtypes),
            "shared": self.grid.shared,
            "settings": {name: getattr(jax.config, name) for name in _SETTINGS},
            "versions": {package: version(package) for package in ("hopjax", "jax", "jaxlib")},
            "device": f"{len(self.devices)} × {self.devices[0].device_kind}",
            "dims": _name_dims(self.outputs, self.dims, self.grid),
        }

    def static_at(self, point: Point) -> Point:
        """The static arguments of the trial at a point."""
        return {name: point[name] for name in self.grid.static} | self.shapes(point)

    def groups(self, points: Sequence[Point]) -> Iterator[tuple[Point, np.ndarray]]:
        """Each set of static arguments, with the numbers of the points that have it."""
        members: dict[str, list[int]] = {}
        for number, point in enumerate(points):
            members.setdefault(label(self.static_at(point)), []).append(number)
        for numbers in members.values():
            yield self.static_at(points[numbers[0]]), np.array(numbers)

    def tasks(self, points: Sequence[Point], places: np.ndarray, trials: np.ndarray) -> Tasks:
        """Trial `trials[i]` at `points[places[i]]`, for each i."""
        values = {
            name: np.array([point[name] for point in points]).astype(dtype)[places]
            for name, dtype in self.dtypes.items()
        }
        streams = np.array([self.grid.stream(point) for point in points])
        return Tasks(streams[places], trials.astype(np.int32), values)

    def traced(self, static: Point, dtypes: Dtypes | None = None) -> Closure:
        """The trial at these static values, by default with this job's dtypes for the others."""
        examples = self._examples(dtypes)
        name = _name(static, examples)
        if name not in self._traced:
            self._traced[name] = trace_trial(self.trial, self.root_key, static, examples)
        return self._traced[name]

    def fingerprint(self, static: Point, dtypes: Dtypes | None = None) -> str:
        """A digest of the program that `traced` gives."""
        examples = self._examples(dtypes)
        name = _name(static, examples)
        if name not in self._fingerprints:
            traced = self.traced(static, dtypes)
            self._fingerprints[name] = fingerprint(traced, self.root_key, examples)
        return self._fingerprints[name]

    def calls_python(self, static: Point) -> bool:
        """Whether results may come from a callback, whose code no fingerprint covers."""
        names = (step.primitive.name for step in self.traced(static).operations())
        return any(name in ("pure_callback", "io_callback") for name in names)

    def origin_at(self, static: Point) -> dict[str, Any]:
        """What a stored chunk records about how it was made."""
        return self.origin | {"static": static, "program": self.fingerprint(static)}

    def _examples(self, dtypes: Dtypes | None) -> dict[str, np.ndarray]:
        chosen = self.dtypes if dtypes is None else dtypes
        return {name: self.grid.axes[name][0].astype(dtype) for name, dtype in chosen.items()}


def _name(static: Point, examples: Mapping[str, np.ndarray]) -> str:
    return repr((sorted(static.items()), sorted((n, v.dtype.name) for n, v in examples.items())))


def _describe(outputs: Mapping[str, Any]) -> dict[str, str]:
    return {name: f"{np.dtype(o.dtype)}{list(o.shape)}" for name, o in outputs.items()}


def _name_dims(
    outputs: Mapping[str, Any], given: Mapping[str, Sequence[str]], grid: Grid
) -> dict[str, list[str]]:
    """A name for each axis of each output."""
    unknown = sorted(set(given) - set(outputs))
    require(not unknown, f"dims names {unknown}, but the trial returns only {list(outputs)}.")
    taken, lengths, dims = {*grid.axes, "trial", COUNTS}, dict[str, int](), {}
    for name, output in outputs.items():
        require(name not in taken, f"The output {name!r} has the name of an axis. Rename it.")
        axes = given.get(name, [f"{name}_axis_{i}" for i in range(output.ndim)])
        dims[name] = [axes] if isinstance(axes, str) else list(axes)
        require(
            len(set(dims[name]) - taken - set(outputs)) == len(dims[name]) == output.ndim
            and output.shape == tuple(map(lengths.setdefault, dims[name], output.shape)),
            f"{name} has shape {output.shape}, which dims {dims[name]} do not fit. Give each "
            "axis a new name, and axes with one name one length.",
        )
    return dims
