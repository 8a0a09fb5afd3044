"""Sweep results: gathered into an xarray Dataset, saved, and opened again."""

import hashlib
import io
import math
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from hopjax.core.inputs.checks import require
from hopjax.core.inputs.memory import count_bytes, require_memory
from hopjax.ensemble.grid import Grid, label
from hopjax.ensemble.labels import with_rounded_labels
from hopjax.ensemble.store import Chunk, Store
from hopjax.files.archive import damaged, require_version
from hopjax.files.atomic import PathLike, replacing

FORMAT = "hopjax result"
VERSION = 1

COUNTS = "trials_run"  # a coordinate: the number of trials at each point, if they differ
_BOOLEANS = "holds_booleans"  # marks an output that became floats to hold NaN for other trials

# HDF5's own checksums leave out labels and attributes, and it ignores what follows its data.
_SEAL = b"hopjax sha256"


class Table:
    """A slot for each trial at each point, filled chunk by chunk."""

    def __init__(self, grid: Grid, trials: Any, outputs: Mapping[str, Any]) -> None:
        """`trials` is one count or one for each point. `outputs` are those of one trial."""
        self.counts = np.broadcast_to(trials, len(grid.points))
        slots = len(grid.points), int(self.counts.max())
        require_memory(
            math.prod(slots) * (9 + count_bytes(dict(outputs))),
            f"The results of {math.prod(slots):,} trials",
            "Return less from each trial, such as a mean over cues.",
            on_host=True,
        )
        self.grid, self.done = grid, np.zeros(slots, bool)
        self.wanted = np.arange(slots[1]) < self.counts[:, None]
        self.values = {name: np.zeros(slots + o.shape, o.dtype) for name, o in outputs.items()}
        self.devices: set[str] = set()
        self._numbers = {label(point): number for number, point in enumerate(grid.points)}

    @property
    def waiting(self) -> np.ndarray:
        """Which slots are still to be filled."""
        return self.wanted & ~self.done

    def fill(self, chunk: Chunk) -> None:
        """Take those trials of a chunk that have a slot."""
        points = np.array([self._numbers.get(label(p), -1) for p in chunk.points])[chunk.point]
        wanted = (points >= 0) & (chunk.trial < self.counts[points])
        slots = points[wanted], chunk.trial[wanted]
        self.done[slots] = True
        for name, values in chunk.outputs.items():
            # A parameter that was an integer in some runs and a float in others leaves both.
            if not np.can_cast(values.dtype, self.values[name].dtype, "same_kind"):
                self.values[name] = self.values[name].astype(values.dtype)
            self.values[name][slots] = values[wanted]
        if wanted.any():
            self.devices.add(chunk.origin["device"])

    def dataset(self, origin: Mapping[str, Any]) -> xr.Dataset:
        """The table with its labels. Trials that are not done are NaN."""
        dims, shape = (*self.grid.axes, "trial"), (*self.grid.shape, self.done.shape[1])
        variables = {
            name: ((*dims, *origin["dims"][name]), values.reshape(shape + values.shape[2:]))
            for name, values in self.values.items()
        }
        attrs = {"key": str(origin["key"]), "device": ", ".join(sorted(self.devices))}
        if origin["seed"] is not None:
            attrs["seed"] = origin["seed"]
        attrs |= {f"{package}_version": number for package, number in origin["versions"].items()}
        result = xr.Dataset(variables, self.grid.axes | {"trial": np.arange(shape[-1])}, attrs)
        if not self.done.all():
            result = result.where(xr.DataArray(self.done.reshape(shape), dims=dims))
        if not self.wanted.all():
            counts = xr.DataArray(self.counts.reshape(shape[:-1]), dims=dims[:-1])
            # xarray drops a coordinate once any of its axes is reduced, so it gets no needless one.
            alike = {dim: 0 for dim in counts.dims if not counts.diff(dim).any()}
            result = result.assign_coords({COUNTS: counts.isel(alike)})
        wanted = xr.DataArray(self.wanted.reshape(shape), dims=dims)
        for name, values in result.items():
            if self.values[str(name)].dtype == bool and values.dtype != bool:
                result[name].encoding[_BOOLEANS] = 1
            failed = int((values.isnull().any(origin["dims"][name]) & wanted).sum())
            result[name].attrs["nan_trials"] = failed
            if failed:
                warnings.warn(
                    f"{name} is NaN in {failed:,} of {self.wanted.sum():,} trials. xarray's mean "
                    "would skip them; hj.ensemble.summarize counts them.",
                    stacklevel=4,
                )
        return with_rounded_labels(result)


def holds_booleans(values: xr.DataArray) -> bool:
    """Whether the trials gave booleans. Selecting keeps the mark, and arithmetic drops it."""
    return values.dtype == bool or _BOOLEANS in values.encoding


def save(path: PathLike, result: xr.Dataset) -> None:
    """Write a result as netCDF. An older file there stays until the new one is whole."""
    if not isinstance(result, xr.Dataset):
        raise TypeError("hj.ensemble.save takes a path and then an xarray Dataset.")
    buffer = io.BytesIO()  # HDF5 crashes on a full disk, so it never meets one
    marked = result.assign_attrs(format=FORMAT, format_version=VERSION)
    for name, values in result.items():
        if _BOOLEANS in values.encoding:
            marked[name] = values.assign_attrs({_BOOLEANS: 1})
    marked.to_netcdf(buffer, engine="h5netcdf")
    with replacing(path) as file:
        file.write(buffer.getbuffer())
        file.write(hashlib.sha256(buffer.getbuffer()).digest() + _SEAL)


def load(path: PathLike) -> xr.Dataset:
    """Open a result file, or all that a sweep's store holds, with NaN for trials not yet done."""
    if Path(path).is_dir():
        return _load_store(Store(path))
    content = Path(path).read_bytes()
    try:
        _require_intact(content)
        result = xr.load_dataset(io.BytesIO(content), engine="h5netcdf")
        require(result.attrs.pop("format") == FORMAT, "This is another kind of file.")
        version = int(result.attrs.pop("format_version"))
    except (KeyError, OSError, RuntimeError, ValueError) as error:
        raise damaged(path, FORMAT) from error
    require_version(path, version, VERSION)
    for values in result.variables.values():
        if values.attrs.pop(_BOOLEANS, 0):
            values.encoding[_BOOLEANS] = 1
    return with_rounded_labels(result)


def _require_intact(content: bytes) -> None:
    """A file ends in its digest and the seal, or in neither if another program wrote it."""
    end = len(content) - len(_SEAL)
    start = end - hashlib.sha256().digest_size
    matches = hashlib.sha256(memoryview(content)[:start]).digest() == content[start:end]
    require(matches == content.endswith(_SEAL), "The checksum is wrong.")


def _load_store(store: Store) -> xr.Dataset:
    chunks = list(store.chunks())
    require(len(chunks) > 0, f"{store.path} holds no finished trials. Name a sweep's store.")
    points = [point for chunk in chunks for point in chunk.points]
    distinct = {name: {label({name: p[name]}): p[name] for p in points} for name in points[0]}
    grid = Grid({name: sorted(values.values()) for name, values in distinct.items()})
    most, asked = 1 + max(int(chunk.trial.max()) for chunk in chunks), dict[Any, int]()
    for chunk in chunks:
        counts = chunk.origin.get("trials", [most] * len(chunk.points))
        for name, count in zip(map(label, chunk.points), counts, strict=True):
            asked[name] = max(asked.get(name, 0), min(count, most))
    table = Table(
        grid,
        [asked.get(label(point), most) for point in grid.points],
        {name: values[0] for name, values in chunks[0].outputs.items()},
    )
    for chunk in chunks:
        table.fill(chunk)
    return table.dataset(chunks[0].origin)
