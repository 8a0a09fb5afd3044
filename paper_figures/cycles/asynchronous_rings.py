"""How long a word lasts under asynchronous updates."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = hj.plot.curve(result.lifetime, "d", figure.subplots())
    ax.set(xscale="log", yscale="log", xlabel="units in a block, d", ylabel="lifetime in sweeps")
