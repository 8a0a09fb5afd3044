"""Count, period and noise tolerance of four families at equal size."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.cycles.cycle_families import RANDOM_FAMILIES

SIZE = (12, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    cycles, period, tolerance = figure.subplots(1, 3)
    hj.plot.curve(np.log2(result.period), "n", period).set_ylabel("log₂ longest period")
    hj.plot.curve(result.cycles, "n", cycles).set_ylabel("number of cycles")
    hj.plot.curve(result.tolerance, "n", tolerance, interval="wilson").set_ylabel(
        "fraction of single flips corrected"
    )
    for ax in (cycles, tolerance):
        ax.get_legend().remove()
    for ax in (cycles, period, tolerance):
        ax.set(xlabel="units, n", xticks=result.n.values)
        for band, family in zip(list(ax.collections), result.family.values, strict=True):
            band.set_visible(family in RANDOM_FAMILIES)  # the others are exact
