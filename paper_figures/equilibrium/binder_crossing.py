"""Binder's cumulant at three sizes, and Onsager's temperature."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.equilibrium.binder_crossing import ONSAGER, cumulant

SIZE = (6, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    labels = {
        "temperature": "$T$",
        "length": "$L$",
        "value": r"$1 - \langle m^4 \rangle / 3 \langle m^2 \rangle^2$",
    }
    ax = hj.plot.curve(result, "temperature", figure.subplots(), statistic=cumulant, labels=labels)
    ax.axvline(ONSAGER, color="k", linestyle="--", linewidth=1)
