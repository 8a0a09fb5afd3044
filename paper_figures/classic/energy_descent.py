"""The energy of some runs, visit by visit."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = figure.subplots()
    hj.plot.traces(result.energy[:7].T, ax, ylabel="energy", first_step=0)
    ax.set(xlabel="units visited (100 to a sweep)", title="Seven networks from random starts")
