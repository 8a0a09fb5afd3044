"""Exact recall against the correlation between patterns."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = hj.plot.curve(result.restored, "correlation", figure.subplots(), interval="wilson")
    ax.set(xlabel="overlap between patterns", ylabel="fraction restored exactly")
