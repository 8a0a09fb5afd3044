"""The number of local minima against the load, and its exponent."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.classic.local_minima import SPIN_GLASS, exponent

SIZE = (9, 3.6)


def draw(result: xr.Dataset, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    hj.plot.curve(result.minima, "load", left, labels={"n_units": "$N$", "minima": "local minima"})
    left.set(xscale="log", yscale="log")
    labels = {"value": "exponent"}
    hj.plot.curve(result, "load", right, statistic=exponent, labels=labels)
    right.axhline(SPIN_GLASS, color="k", linestyle="--", linewidth=1)
    right.set(xscale="log")
