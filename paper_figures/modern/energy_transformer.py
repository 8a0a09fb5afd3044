"""Completed digits, and the energy on the way."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 3.4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    examples, energies = figure.subplots(1, 2, width_ratios=[2, 1])
    hj.plot.pattern_grid(
        result.pictures.values.reshape(3, -1, 28, 28), examples, rows=list(result.stage.values)
    )
    energies.plot(result.energy[:, :8], linewidth=1)
    energies.set(xlabel="small step", ylabel="energy")
