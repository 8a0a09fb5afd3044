"""P(q) in the three phases."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (9, 3)


def draw(result: xr.Dataset, figure: Figure) -> None:
    density = result.probability * (result.sizes["q"] - 1) / 2
    for ax, phase in zip(figure.subplots(1, 3), result.phase.values, strict=True):
        labels = {"q": "$q$", "probability": "$P(q)$"}
        hj.plot.curve(density.sel(phase=phase).rename("probability"), "q", ax, labels=labels)
        ax.lines[0].set_marker("")
        ax.set_title(phase)
