"""Test accuracy against the number of labels, from each start."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.6)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = hj.plot.curve(result.accuracy, "labelled", figure.subplots(), interval="wilson")
    ax.set(xscale="log", xlabel="labelled digits", ylabel="test accuracy")
