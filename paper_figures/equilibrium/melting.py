"""How often a pattern and a mixture survive, against temperature."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (7.5, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = hj.plot.curve(result.survived, "temperature", figure.subplots(), interval="wilson")
    for limit in (hj.theory.mixture_temperature(3), 1):
        ax.axvline(limit, c="k", ls="--", lw=1)
    ax.set(ylabel="share that survive", title="Dashed: where each melts at infinite size")
    ax.get_legend().set_loc("center")
