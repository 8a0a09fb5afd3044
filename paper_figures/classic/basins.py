"""Retrieval maps, and the radius of a basin against load."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    maps, radii = figure.subplots(1, 2)
    hj.plot.curve(result.final_overlap.sel(load=[0.02, 0.06, 0.1, 0.14]), "initial_overlap", maps)
    maps.set(xlabel="initial overlap", ylabel="final overlap")
    hj.plot.curve(result.radius, "load", radii)
    radii.set(ylabel="basin radius (fraction of units)", ylim=(0, 0.5))
