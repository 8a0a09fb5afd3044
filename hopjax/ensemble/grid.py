"""A labelled grid of parameter values."""

import hashlib
import itertools
import json
from collections.abc import Collection, Mapping
from typing import Any

import jax
import numpy as np

from hopjax.core.inputs.checks import require

Point = dict[str, Any]  # a Python number, boolean or string for each name
Names = str | Collection[str]


class Grid:
    """Every combination of the values. Points are numbered with the last name running fastest."""

    def __init__(self, axes: Mapping[str, Any], static: Names = (), shared: Names = ()) -> None:
        if not isinstance(axes, Mapping):
            raise TypeError('grid must be a dict of lists, such as {"load": [0.1, 0.2]}.')
        require(len(axes) > 0, 'The grid is empty. Give it a parameter, such as {"load": [0.1]}.')
        self.axes = {name: _as_axis(name, values) for name, values in axes.items()}
        named = self._as_names("static", static)
        self.shared = sorted(self._as_names("shared", shared))
        self.static = sorted(n for n in axes if n in named or self.axes[n].dtype.kind == "U")
        self.traced = sorted(set(axes) - set(self.static))
        self.shape = tuple(map(len, self.axes.values()))
        combinations = itertools.product(*(axis.tolist() for axis in self.axes.values()))
        self.points = [dict(zip(axes, values, strict=True)) for values in combinations]

    def _as_names(self, option: str, names: Names) -> set[str]:
        named = {names} if isinstance(names, str) else set(names)
        unknown = sorted(named - set(self.axes))
        require(not unknown, f"{option} names {unknown}, but the grid has only {list(self.axes)}.")
        return named

    def stream(self, point: Point) -> np.ndarray:
        """Two words that set a point's random numbers, whatever other points there are."""
        own = {name: value for name, value in point.items() if name not in self.shared}
        return np.frombuffer(hashlib.sha256(label(own).encode()).digest()[:8], "<u4")

    def traced_dtypes(self) -> dict[str, str]:
        """The dtype in which the trial sees each traced parameter."""
        dtypes = {}
        for name in self.traced:
            values = self.axes[name]
            seen = np.array(values.tolist())
            seen = seen.astype(jax.dtypes.canonicalize_dtype(seen.dtype))
            require(
                values.dtype.kind == "f" or np.array_equal(seen, values),
                f"The values of {name} do not fit in 32 bits. Give floats, or name it in static=.",
            )
            dtypes[name] = seen.dtype.name
        return dtypes


def label(point: Point) -> str:
    """The same text for the same point in any grid. 0.1 + 0.2 counts as 0.3, and 1.0 as 1."""
    texts = {n: f"{v + 0.0:.12g}" if isinstance(v, float) else str(v) for n, v in point.items()}
    return json.dumps(texts, sort_keys=True)


def _as_axis(name: str, values: Any) -> np.ndarray:
    require(
        isinstance(name, str) and name.isidentifier() and name != "trial",
        f"{name!r} cannot name a grid axis. Use the name of one of the trial's arguments.",
    )
    axis = np.atleast_1d(values)
    require(axis.size > 0, f"The grid is empty: {name} has no values. Give it at least one.")
    require(
        axis.ndim == 1 and axis.dtype.kind in "biufU",
        f"The values of {name} must be a list of numbers or strings. To compare other things, "
        "list their names and look them up inside the trial.",
    )
    if axis.dtype.kind == "f":
        require(not np.isnan(axis).any(), f"The values of {name} include NaN. Remove it.")
        axis = axis.astype(str).astype(float)  # so that float32's 0.1 is labelled 0.1
    distinct = {label({name: value}) for value in axis.tolist()}
    require(len(distinct) == len(axis), f"The values of {name} repeat. List each once.")
    return axis
