"""The gap and the time of each method on each instance."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

SIZE = (10, 6.5)


def draw(result: xr.Dataset, figure: Figure) -> None:
    gaps, times = figure.subplots(2, sharex=True, height_ratios=[3, 2])
    for solver, marker in zip(result.solver.values, "os^Dv<>P", strict=True):
        runs = result.sel(solver=solver)
        label = solver if np.isfinite(runs.gap).any() else f"{solver} (no valid tour)"
        gaps.plot(result.instance, runs.gap, marker=marker, lw=0.7, ms=5, label=label)
        times.plot(result.instance, runs.seconds, marker=marker, lw=0.7, ms=5)
    gaps.set_yscale("symlog", linthresh=1)
    ticks = [0, 0.5, 1, 2, 5, 10, 20, 50, 100, 200]
    gaps.set_yticks(ticks, map(str, ticks))
    gaps.set(ylabel="above the optimum (%)", ylim=(-0.1, 300))
    times.set(yscale="log", ylabel="seconds, with compiling", xlabel="instance")
    times.tick_params(axis="x", rotation=45)
    figure.legend(loc="outside upper center", ncols=4)
