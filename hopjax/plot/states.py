"""Pictures of states, and of what was observed along a run."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import ArrayLike
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from hopjax.core.inputs.checks import require
from hopjax.plot.look import axes_or_new, label_axes, legend, literal, series

_LONGEST_SIDE = 8  # a strip is drawn no longer than this many times its width


def pattern_grid(
    pictures: ArrayLike,
    ax: Axes | None = None,
    *,
    rows: Sequence[str] = (),
    columns: Sequence[str] = (),
    colour: bool = False,
) -> Axes:
    """Draw pictures of shape (columns, height, width) or (rows, columns, height, width).

    +1 is white and −1 is black. `rows` and `columns` are labels. In `colour`, a further last axis
    holds red, green and blue.
    """
    grid, ax = np.asarray(pictures, float), axes_or_new(ax)
    require(not colour or grid.shape[-1:] == (3,), "Pictures in colour need 3 channels, last.")
    require(
        grid.ndim - colour in (3, 4),
        f"pictures has shape {grid.shape}. Reshape it to (pictures, height, width).",
    )
    grid = (grid[None] if grid.ndim - colour == 3 else grid).clip(-1, 1) / 2 + 0.5
    tall = float(np.clip(grid.shape[2] / grid.shape[3], 1 / _LONGEST_SIDE, _LONGEST_SIDE))
    half = 0.45
    for row, column in np.ndindex(grid.shape[:2]):
        box = (column - half, column + half, row + half, row - half)
        ax.imshow(grid[row, column], "gray", vmin=0, vmax=1, extent=box, interpolation="nearest")
        ax.fill(np.take(box, [0, 1, 1, 0]), np.take(box, [2, 2, 3, 3]), fill=False, ec="0.6", lw=1)
    ax.set(xlim=(-0.5, grid.shape[1] - 0.5), ylim=(len(grid) - 0.5, -0.5), aspect=tall)
    ax.xaxis.tick_top()
    ax.set_xticks(range(len(columns)), [literal(name) for name in columns])
    ax.set_yticks(range(len(rows)), [literal(name) for name in rows])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def space_time(states: ArrayLike, ax: Axes | None = None, *, first_step: int = 0) -> Axes:
    """Draw states of shape (steps, units), with time running down. +1 is white and −1 is black."""
    rows, ax = np.asarray(states), axes_or_new(ax)
    require(rows.ndim == 2, f"states has shape {rows.shape}. Pick one cue, leaving (steps, units).")
    box = (-0.5, rows.shape[1] - 0.5, first_step + len(rows) - 0.5, first_step - 0.5)
    ax.imshow(rows, "gray", vmin=-1, vmax=1, extent=box, aspect="auto", interpolation="nearest")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.spines[:].set_visible(True)
    label_axes(ax, "unit", "step")
    return ax


def traces(
    values: ArrayLike,
    ax: Axes | None = None,
    *,
    labels: Sequence[str] = (),
    ylabel: str = "",
    first_step: int = 1,
) -> Axes:
    """Draw a trace of shape (steps,) or (steps, lines), such as `Result.trace`, by step.

    Args:
        labels: one for each line.
        first_step: the number of the first row.
    """
    lines, ax = np.asarray(values), axes_or_new(ax)
    steps = first_step + np.arange(len(lines))
    handles = [
        ax.plot(steps, line, markevery=max(1, len(steps) // 20), **series(index))[0]
        for index, line in enumerate(lines.reshape(len(lines), -1).T)
    ]
    label_axes(ax, "step", ylabel)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if len(labels):
        columns = 1 + (len(labels) - 1) // 6
        legend(ax, handles, list(labels), loc="upper left", bbox_to_anchor=(1, 1), ncols=columns)
    return ax
