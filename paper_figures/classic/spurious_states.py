"""Where random starts end, against load."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (7.5, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    shares = result.share.swap_dims(n_patterns="load").drop_sel(end="unsettled")
    hj.plot.curve(shares, "load", figure.subplots(), interval="wilson").set_ylabel(
        "fraction of random starts"
    )
