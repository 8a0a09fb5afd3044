"""The differences from attention, and the one-step error under its bound."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    gaps, errors = figure.subplots(1, 2, width_ratios=[3, 2])
    routes = list(dict.fromkeys(result.hopfield.values))
    places = np.array([routes.index(route) for route in result.hopfield.values])
    largest = np.maximum(result.outputs, result.gradients).values
    single, fine = (result["dtype"] == "float32").values, (result.tolerance < 1e-9).values
    groups = {"float32": single, "float64": fine, "float64, JAX's float32 softmax": ~single & ~fine}
    for index, (label, chosen) in enumerate(groups.items()):
        gaps.plot(
            places[chosen] + 0.2 * (index - 1), largest[chosen], "os^"[index], ms=4, label=label
        )
    gaps.set_xticks(range(len(routes)), routes)
    gaps.set(yscale="log", xlabel="Hopfield side", ylabel="largest difference from attention")
    gaps.legend(loc="lower center", bbox_to_anchor=(0.6, 0.1))
    for colour, name in zip(hj.plot.COLOURS, ("bound", "error"), strict=False):
        errors.plot(result.beta, result[name].median("pattern"), c=colour, label=name)
        errors.fill_between(
            result.beta, *result[name].quantile([0, 1], "pattern"), color=colour, alpha=0.2, lw=0
        )
    errors.set(yscale="log", xlabel="β", ylabel="distance after one step (median, range)")
    errors.legend()
