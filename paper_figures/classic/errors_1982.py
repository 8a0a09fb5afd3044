"""Histograms of wrong units, for Hopfield's units and for ±1 units."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 3.4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    edges = np.array([0, 1, 2, 3, 5, 10, 20, 30, 101])
    names = ["0", "1", "2", "3–4", "5–9", "10–19", "20–29", "30+"]
    bins = xr.DataArray(np.arange(len(names)), dims="bin")
    shares = (xr.apply_ufunc(np.digitize, result.errors, edges[1:]) == bins).mean("cue")
    summary = hj.ensemble.summarize(shares, "wilson")
    axes = figure.subplots(1, result.sizes["n_patterns"], sharey=True)
    for ax, n_patterns in zip(axes, result.n_patterns.values, strict=True):
        for shift, units in zip((-0.2, 0.2), result["units"].values, strict=True):
            mean, low, high = (
                summary[part].sel(n_patterns=n_patterns, units=units)
                for part in ("mean", "low", "high")
            )
            ax.bar(bins + shift, mean, 0.4, yerr=[mean - low, high - mean], label=f"{units} units")
        ax.set_xticks(bins, names, rotation=45)
        ax.set(xlabel="wrong units", title=f"{n_patterns} memories")
    axes[0].set_ylabel("fraction of memories")
    axes[0].legend()
