"""Figures of sweep results."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from hopjax import theory as theories
from hopjax.core.inputs.checks import require
from hopjax.ensemble.statistics import Statistic, summarize
from hopjax.plot.look import COLOURS, axes_or_new, legend, literal, series

Values = xr.DataArray | xr.Dataset
Labels = Mapping[str, str]


def curve(
    values: Values,
    x: str,
    ax: Axes | None = None,
    *,
    theory: Callable[[np.ndarray], Any] | None = None,
    interval: str | None = None,
    statistic: Statistic | None = None,
    labels: Labels | None = None,
) -> Axes:
    """Draw a sweep's mean against `x` with its interval, one line for each value of a second
    parameter if there is one. `theory(x)` is drawn dashed. Points with NaN trials are crossed.

    Args:
        values: one output of a sweep, such as `result["overlap"]`.
        x: the name of a parameter.
        interval, statistic: as in `hj.ensemble.summarize`. A statistic is named "value".
        labels: what to show for the names of parameters and of the output. They may hold math.
    """
    require(x in values.dims, f"{x!r} is not one of the dimensions {tuple(values.dims)}.")
    summary, quantity = _summary(values, [x], interval, statistic)
    shown, ax = _labeller(labels), axes_or_new(ax)
    others = [str(dim) for dim in summary["mean"].dims if dim != x]
    require(len(others) <= 1, f"There are too many dimensions, {others}. Pick values with .sel.")
    lines = {quantity: summary}
    for dim in others:
        form = "g" if summary[dim].dtype.kind == "f" else ""
        lines = {f"{v:{form}}": summary.sel({dim: v}) for v in summary[dim].values.tolist()}
    handles: dict[str, Any] = {}
    for index, (name, line) in enumerate(lines.items()):
        line, look = line.assign_coords({x: line[x]}).sortby(x), series(index)
        ax.fill_between(line[x], line["low"], line["high"], color=look["color"], alpha=0.2, lw=0)
        (handles[name],) = ax.plot(line[x], line["mean"], **look)
    if theory is not None:
        fine = np.linspace(summary[x].values.min(), summary[x].values.max(), 400)
        (handles["theory"],) = ax.plot(fine, theory(fine), "k--", lw=1.2)
    if failed := int(summary["n_nan"].sum()):
        places = summary[x].values[summary["n_nan"].sum(others).values > 0]
        marks = ax.plot(places, 0 * places + 0.03, "kx", transform=ax.get_xaxis_transform())
        handles[f"{failed} NaN trials"] = marks[0]
    ax.set(xlabel=shown(x), ylabel=shown(quantity))
    if len(handles) > 1:
        aside = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(handles) > 6 else {}
        box = legend(
            ax, list(handles.values()), list(handles), "".join(map(shown, others)), **aside
        )
        if labels and quantity in labels and not others:
            box.get_texts()[0].set(text=labels[quantity], parse_math=True)
    return ax


def heat_map(
    values: Values,
    x: str,
    y: str,
    ax: Axes | None = None,
    *,
    statistic: Statistic | None = None,
    labels: Labels | None = None,
    **options: Any,
) -> Axes:
    """Colour a sweep's mean over two parameters. Points with NaN trials are crossed.

    `statistic` and `labels` are as in `curve`, and `options` are those of `pcolormesh`.

    Args:
        values: one output of a sweep.
        x, y: the names of two parameters.
    """
    summary, quantity = _summary(values, [x, y], None, statistic)
    mean, shown = summary["mean"], _labeller(labels)
    require(set(mean.dims) == {x, y} and x != y, f"Give values over {x} and {y}, not {mean.dims}.")
    mean, ax = mean.assign_coords({x: mean[x], y: mean[y]}).sortby([x, y]), axes_or_new(ax)
    across, up = _places(mean[x], ax.xaxis), _places(mean[y], ax.yaxis)
    options.setdefault("cmap", "cividis")
    cells = mean.transpose(y, x).values
    mesh = ax.pcolormesh(_edges(across), _edges(up), cells, **options)
    ax.figure.colorbar(mesh, ax=ax).set_label(shown(quantity))
    if (failed := np.argwhere(np.isnan(cells))).size:
        ax.plot(across[failed[:, 1]], up[failed[:, 0]], "kx", label="NaN trials")
    ax.set(xlabel=shown(x), ylabel=shown(y))
    return ax


def _places(parameter: xr.DataArray, axis: Axis) -> np.ndarray:
    """Numbers lie at their values. Anything else is spaced evenly, with a tick for each."""
    if parameter.dtype.kind in "iuf" and np.isfinite(parameter).all():
        return parameter.values.astype(float)
    axis.set_ticks(range(parameter.size), list(map(literal, parameter.values)))
    return np.arange(parameter.size, dtype=float)


def _edges(places: np.ndarray) -> np.ndarray:
    gaps = np.diff(places) if len(places) > 1 else np.ones(1)
    between = places[:-1] / 2 + places[1:] / 2
    return np.concatenate([places[:1] - gaps[0] / 2, between, places[-1:] + gaps[-1] / 2])


def phase_diagram(
    values: xr.DataArray,
    ax: Axes | None = None,
    *,
    theory: bool = True,
    labels: Labels | None = None,
) -> Axes:
    """The heat map over `load` and `temperature`, under the replica-symmetric lines.

    Args:
        values, labels: as in `heat_map`.
        theory: whether to draw the lines.
    """
    ax = heat_map(values, "load", "temperature", ax, labels=labels)
    crosses = {str(line.get_label()): line for line in ax.lines if line.get_label() == "NaN trials"}
    limits = {"xlim": (max(0, ax.get_xlim()[0]), ax.get_xlim()[1]), "ylim": ax.get_ylim()}
    handles: dict[str, Any] = {}
    if theory:
        heat, loads = np.linspace(0, 1, 51), np.linspace(0, limits["xlim"][1], 200)
        for name, line, colour, dashes in [
            ("retrieval ends", (theories.critical_load(heat), heat), COLOURS[1], "-"),
            ("memories are the ground state", (theories.ground_state_load(heat), heat), "k", "--"),
            ("spin glass melts", (loads, theories.spin_glass_temperature(loads)), COLOURS[5], "-."),
        ]:
            (handles[name],) = ax.plot(*line, dashes, color=colour, lw=2)
    handles |= crosses
    ax.set(**limits)
    if handles:
        placement: Any = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2}
        legend(ax, list(handles.values()), list(handles), **placement)
    return ax


def _summary(
    values: Values, keep: list[str], interval: str | None, statistic: Statistic | None
) -> tuple[xr.Dataset, str]:
    """Without parameters that have one value, and with the name of what is drawn."""
    summary = summarize(values, interval, statistic=statistic)
    single = [dim for dim, size in summary.sizes.items() if size == 1 and dim not in keep]
    if statistic is None:
        return summary.squeeze(single), str(values.name or "value")
    return summary.squeeze(single).rename(value="mean"), "value"


def _labeller(labels: Labels | None) -> Callable[[str], str]:
    """Labels of other names are allowed, so that one dict serves all figures of a paper."""
    given = dict(labels or {})
    return lambda name: given.get(name, literal(name))
