"""The cut and the time of each solver on each graph."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

SIZE = (10, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    cuts, times = figure.subplots(1, 2)
    places = np.arange(result.graph.size)
    for index, (solver, marker) in enumerate(zip(result.solver.values, "os^v", strict=True)):
        runs, shifted = result.sel(solver=solver), places + 0.18 * (index - 1.5)
        cuts.plot(shifted, runs.share, marker, label=solver)
        times.bar(shifted, runs.seconds, 0.18)
    cuts.axhline(100, color="k", ls="--", lw=0.8)
    for ax, label in ((cuts, "fraction of the best known cut (%)"), (times, "seconds")):
        ax.set_xticks(places, result.graph.values)
        ax.set(xlabel="graph", ylabel=label)
    figure.legend(loc="outside upper center", ncols=4)
