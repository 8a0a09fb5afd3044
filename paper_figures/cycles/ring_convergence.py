"""Steps to reach a cycle against the size of a block."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = hj.plot.curve(result.steps, "d", figure.subplots())
    ax.set(xscale="log", xlabel="units in a block, d", ylabel="steps to reach a cycle")
