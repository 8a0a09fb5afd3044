"""The energy and its fixed points at three values of β, and the size of a fixed point against β."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (12, 3.9)


def draw(result: xr.Dataset, figure: Figure) -> None:
    *planes, sizes = figure.subplots(1, 4)
    for ax, beta in zip(planes, (1, 4, 64), strict=True):
        here = result.sel(beta=beta, method="nearest")
        ax.contourf(
            result.x, result.y, (here.landscape - here.landscape.min()) ** 0.5, 14, cmap="cividis"
        )
        ax.plot(*result.patterns.values.T, "o", mfc="w", mec="k", ms=8, label="patterns")
        ax.plot(*here.end.values.T, "*", c=hj.plot.COLOURS[1], ms=7, label="fixed points")
        ax.set(title=f"β = {beta} (dark: low energy)", xlabel="first unit", aspect=1)
    planes[0].set_ylabel("second unit")
    figure.legend(*planes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    sizes.plot(result.beta, result.group_size.mean("pattern"), "o-", ms=3)
    sizes.set(xscale="log", xlabel="β", ylabel="patterns that hold 90% of the weight")
