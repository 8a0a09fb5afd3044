"""Recall against noise for each model, and the denoiser's learning curve."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    recall, learning = figure.subplots(1, 2, sharey=True)
    hj.plot.curve(result.exact, "noise", recall, interval="wilson").set_ylabel(
        "fraction recalled exactly"
    )
    hj.plot.curve(result.course, "examples", learning, interval="wilson").lines[0].set_label(
        "denoiser"
    )
    learning.plot(10, result.exact.sel(model="Hebb", noise=0.2).mean(), "k*", ms=10, label="Hebb")
    learning.set(xscale="log", xlabel="examples seen", ylabel="fraction recalled at 20% noise")
    learning.legend(loc="center left")
