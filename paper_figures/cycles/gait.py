"""The drive to each leg in three gaits of one small network."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 3.2)


def draw(result: xr.Dataset, figure: Figure) -> None:
    axes = figure.subplots(1, 3, sharey=True)
    for ax, drive in zip(axes, result.drive.isel(trial=0), strict=True):
        for row, leg in enumerate(drive.transpose("leg", "step")):
            ax.bar(result.step, 0.4 * (1 + leg), 0.9, -row, color=hj.plot.COLOURS[row])
        ax.set(xlabel="step", title=drive.gait.item())
    axes[0].set_yticks(0.4 - np.arange(4), result.leg.values)
    axes[0].set_ylabel("fraction of the block's units on")
