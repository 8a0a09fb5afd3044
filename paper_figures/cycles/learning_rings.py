"""What a local rule learns from noisy orbits."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    edges, works = figure.subplots(1, 2)
    hj.plot.curve(result.right_edges, "words", edges, interval="wilson").set_ylabel(
        "fraction of edges that are right"
    )
    hj.plot.curve(result.works, "words", works, interval="wilson").set_ylabel(
        "share that hold a new word"
    )
    works.get_legend().remove()
    for ax in (edges, works):
        ax.set(xscale="log", xlabel="words seen")
