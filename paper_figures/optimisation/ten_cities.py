"""The output matrix taking shape, the best tour, and the lengths that each method reaches."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 7.5)


def draw(result: xr.Dataset, figure: Figure) -> None:
    above, below = figure.subfigures(2, height_ratios=[5, 4])
    for axes, name in zip(above.subplots(2, 5), result.filmed.values, strict=True):
        film = result.sel(filmed=name)
        for ax, outputs, step in zip(axes, film.outputs, film.step.values, strict=True):
            hj.plot.output_matrix(outputs, ax).set_title(f"step {step}", size=9)
            ax.label_outer()
        axes[0].set_ylabel(f"{name}\ncity")
    tour, lengths = below.subplots(1, 2, width_ratios=[2, 3])
    hj.plot.tour(hj.tsp.ten_cities(), result.tour, tour).set_title("The default solver's tour")
    for name in result.network.values:
        runs = result.sel(network=name)
        reached = np.sort(runs.length.values[runs.valid.values])
        shares = np.arange(len(reached) + 1) / runs.sizes["trial"]
        dashes = "--" if name == "annealed" else "-"
        lengths.step(
            [reached[0], *reached, 6], [*shares, shares[-1]], dashes, where="post", label=name
        )
    lengths.set(xlabel="length", ylabel="fraction with a valid tour this short")
    lengths.legend(loc="center right")
