"""Space–time pictures of noise being wiped out."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (12, 3.6)


def draw(result: xr.Dataset, figure: Figure) -> None:
    for ax, states in zip(figure.subplots(1, 3, sharey=True), result.state, strict=True):
        hj.plot.space_time(states, ax).set_title(states.case.item())
        ax.label_outer()
