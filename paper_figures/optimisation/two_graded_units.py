"""Paths of two graded units over the contours of their energy, and the energy along each."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 4.4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    plane, descent = figure.subplots(1, 2)
    levels = [-0.05, -0.04, -0.02, 0, 0.03, 0.1, 0.25, 0.5, 1]
    lines = plane.contour(
        result["first"], result["second"], result.landscape, levels, colors="0.5", linewidths=0.7
    )
    plane.clabel(lines, levels[3:], fontsize=7)
    for outputs, energy in zip(
        result.outputs.transpose("start", ...), result.energy.T, strict=True
    ):
        colour = hj.plot.COLOURS[int(outputs[-1, 0] > 0)]
        plane.plot(*outputs.values.T, color=colour, lw=1.2, marker=".", markevery=[0])
        descent.plot(result.time, energy, color=colour, lw=1)
    plane.plot(*result.outputs[-1].values.T, "k*", ms=10)
    plane.set(xlabel="output of unit 1", ylabel="output of unit 2", aspect=1)
    plane.locator_params(nbins=5)
    plane.set_title("Energy contours, paths and minima (stars)")
    descent.set(xlabel="time", ylabel="energy", xlim=(0, 15))
