"""Recall and basin size against the number stored, for every rule."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 7)
LABELS = {"recalled": "share recalled exactly", "radius": "basin radius (share of units)"}
TITLES = {"random": "Random patterns of 100 units", "digits": "Digits of 64 pixels"}


def draw(result: xr.Dataset, figure: Figure) -> None:
    for axes, (name, label) in zip(figure.subplots(2, 2), LABELS.items(), strict=True):
        for ax, (data, title) in zip(axes, TITLES.items(), strict=True):
            hj.plot.curve(result[name].sel(data=data).swap_dims(point="n_stored"), "n_stored", ax)
            legend = ax.get_legend()
            legend.remove()
            ax.set(xlabel="patterns stored", ylabel=label, title=title)
    figure.legend(legend.legend_handles, result.rule.values, loc="outside right center")
