"""Half-masked digits through each model, and the fraction restored against the number stored."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 5)


def draw(result: xr.Dataset, figure: Figure) -> None:
    examples, shares = figure.subplots(1, 2, width_ratios=[1, 2])
    pictures = result.pictures.sel(n_stored=50).isel(trial=0).values.reshape(-1, 4, 8, 8)
    hj.plot.pattern_grid(pictures, examples, rows=list(result.stage.values)).set_title("50 stored")
    hj.plot.curve(result.restored, "n_stored", shares, interval="wilson")
    shares.set(xscale="log", xlabel="digits stored", ylabel="fraction restored exactly")
