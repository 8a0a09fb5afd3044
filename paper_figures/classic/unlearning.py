"""Unlearning's gain and its overshoot, beside daydreaming."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    recall, spurious = figure.subplots(1, 2)
    hj.plot.curve(result.recalled.sel(n_patterns=60), "amount", recall, interval="wilson")
    recall.set(ylabel="fraction recalled", title="Load 0.3")
    hj.plot.curve(result.spurious.sel(n_patterns=20), "amount", spurious, interval="wilson")
    spurious.set(ylabel="fraction of starts that end spurious", title="Load 0.1")
