"""The overlap after each step, with the theory dashed."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = hj.plot.curve(
        result.overlap, "step", figure.subplots(), labels={"case": "load, first overlap"}
    )
    ax.plot(result.step, result.theory.T, "k--", linewidth=1)
