"""The field that pushes the output of XOR the right way, at each power."""

import xarray as xr
from matplotlib.figure import Figure

SIZE = (6, 3.2)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = figure.subplots()
    for shift, shape in zip((-0.2, 0.2), result["shape"].values, strict=True):
        bars = ax.bar(result.power + shift, result.margin.sel(shape=shape), 0.4, label=shape)
        ax.bar_label(bars, fmt="{:.2f}", size=8)
    ax.set(xlabel="power", ylabel="field toward the right output")
    ax.legend()
