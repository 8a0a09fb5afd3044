"""Capacity against size, over the formulas."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 4.2)


def draw(result: xr.Dataset, figure: Figure) -> None:
    powers, exponentials = figure.subplots(1, 2)
    for colour, model in zip(hj.plot.COLOURS, result.model.values, strict=False):
        runs, ax = result.sel(model=model), powers if "power" in model else exponentials
        summary = hj.ensemble.summarize(runs.capacity)
        errors = summary["mean"] - summary["low"], summary["high"] - summary["mean"]
        label = "power 2 (Hebb's rule)" if model == "power 2" else model
        ax.errorbar(runs.n_units, summary["mean"], errors, fmt="o-", c=colour, ms=4, label=label)
        ax.plot(runs.n_units, runs.formula, "--", c=colour)
    powers.set_xscale("log", base=2)
    for ax, title in ((powers, "the error-free formula"), (exponentials, "the theorem's number")):
        ax.set(yscale="log", xlabel="units", ylabel="patterns at which half are held")
        ax.set_title(f"Dashed: {title}")
        ax.legend(loc="center right" if ax is powers else "upper left")
