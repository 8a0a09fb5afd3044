"""Digits and labels recalled from each other, and capacity for digits and for random pairs."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11.5, 3.6)


def draw(result: xr.Dataset, figure: Figure) -> None:
    examples, pairs, capacity = figure.subplots(1, 3, width_ratios=[2, 3, 3])
    pictures = result.pictures.sel(n_pairs=2).isel(trial=0).values.reshape(4, -1, 8, 8)
    hj.plot.pattern_grid(
        pictures, examples, rows=["noisy digit", "its label", "noisy label", "its digit"]
    )
    hj.plot.curve(result.exact, "n_pairs", pairs, interval="wilson").set(
        xlabel="digits stored", ylabel="fraction recalled exactly"
    )
    hj.plot.curve(result.retrieved, "load", capacity, interval="wilson")
    capacity.set(xlabel="random pairs for each unit of a side", ylabel="fraction retrieved")
    capacity.axvline(
        hj.theory.bidirectional_critical_load(), color="k", linestyle="--", linewidth=1
    )
