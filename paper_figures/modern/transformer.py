"""The size of each head's metastable states by layer, and its difference from the model's own."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

SIZE = (11, 3.8)
PANELS = {
    "tokens that hold 90% of the weight": {
        "one_step": "one step",
        "fixed_point": "at the fixed point",
    },
    "largest difference from the model": {"difference": "β = 1/√width", "control": "twice that β"},
}


def draw(result: xr.Dataset, figure: Figure) -> None:
    places = result.layer.values[:, None] + np.linspace(-0.25, 0.25, result.sizes["head"])
    for ax, (label, series) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        for marker, (name, legend) in zip("ox", series.items(), strict=True):
            ax.plot(places.ravel(), result[name].values.ravel(), marker, ms=4, label=legend)
        ax.set(yscale="log", xlabel="layer (one mark for each head)", ylabel=label)
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
