"""The adversary's threshold."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    readable, distance = figure.subplots(1, 2)
    hj.plot.curve(result.readable, "count", readable, interval="wilson")
    hj.plot.curve(result.distance, "count", distance).get_legend().remove()
    readable.set(xlabel="attacked units in a block of 101", ylabel="share that stay readable")
    distance.set(xlabel="attacked units in a block of 101", ylabel="wrong units in the worst block")
