"""Final overlaps on either side of the transition."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

SIZE = (11, 3)


def draw(result: xr.Dataset, figure: Figure) -> None:
    axes = figure.subplots(1, result.sizes["load"], sharey=True)
    for ax, overlaps in zip(axes, result.final_overlaps, strict=True):
        values = overlaps.values.ravel()
        ax.hist(values, np.linspace(0, 1, 26), weights=np.full(values.size, 1 / values.size))
        ax.set(xlabel="final overlap", title=f"load {overlaps['load'].item():g}")
    axes[0].set_ylabel("fraction of patterns")
