"""The legs as a walk becomes a trot, and the input that it takes."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.cycles.gait_switch import PULSE

SIZE = (10, 3.2)


def draw(result: xr.Dataset, figure: Figure) -> None:
    legs, switched = figure.subplots(1, 2, width_ratios=[2, 1])
    for row, leg in enumerate(result.drive.sel(strength=10).isel(trial=0).transpose("leg", "step")):
        legs.bar(result.step, 0.4 * (1 + leg), 0.9, -row, color=hj.plot.COLOURS[row])
    legs.axvline(PULSE + 0.5, color="k", linestyle="--", linewidth=1)
    legs.set_yticks(0.4 - np.arange(4), result.leg.values)
    legs.set(xlabel="step", xticks=range(2, 21, 2))
    hj.plot.curve(result.switched, "strength", switched, labels={"switched": "fraction switched"})
