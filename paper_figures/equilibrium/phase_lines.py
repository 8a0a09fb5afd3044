"""Measured phase lines beside the replica-symmetric ones."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.equilibrium.phase_lines import COLD, MANY, lines

SIZE = (6, 4.4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax, (retrieval, glass) = figure.subplots(), lines(result)
    heat, loads = np.linspace(0, 1, 101), np.linspace(0, 0.33, 200)
    ax.plot(hj.theory.critical_load(heat), heat, "k--", linewidth=1, label="theory")
    ax.plot(loads, hj.theory.spin_glass_temperature(loads), "k--", linewidth=1)
    bars = [abs(np.array([line.low, line.high]) - line.value.values) for line in (retrieval, glass)]
    ax.errorbar(retrieval.value, COLD, xerr=bars[0], fmt="o", label="retrieval ends")
    ax.errorbar(MANY, glass.value, yerr=bars[1], fmt="s", label="glass melts")
    ax.set(xlabel="load", ylabel="temperature", xlim=(0, 0.33), ylim=(0, None))
    ax.legend(loc="center right")
