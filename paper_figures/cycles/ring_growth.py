"""The count and the period against size, over the predicted orders of growth."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    panels = {"count": ("number of cycles", "n / ln² n"), "period": ("period", "√n / ln n")}
    for ax, (name, (what, order)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        logs = np.log(result.n), np.log(result[f"{name}_order"])
        hj.plot.curve(
            result[f"log_{name}"],
            "n",
            ax,
            theory=lambda n, logs=logs: np.exp(np.interp(np.log(n), *logs)),
        )
        ax.set(xscale="log", yscale="log", xlabel="units, n", ylabel=f"ln {what}")
        ax.set_title(f"theory: {order}, with constant 1")
