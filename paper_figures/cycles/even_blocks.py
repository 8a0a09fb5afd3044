"""Steps to reach a cycle with even blocks."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6.5, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    labels = {"d": "units in a block, d", "steps": "steps to reach a cycle"}
    hj.plot.curve(result.steps, "d", figure.subplots(), labels=labels).set_xscale("log")
