"""The least block size, and the cycles and period that it leaves."""

import xarray as xr
from matplotlib.figure import Figure

SIZE = (11, 3.4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    names = {"least_block": "least block size", "log_count": "ln cycles", "log_period": "ln period"}
    for ax, (name, label) in zip(figure.subplots(1, 3), names.items(), strict=True):
        for row, marker in zip(result[name], "os^", strict=True):
            ax.plot(result.n, row, marker=marker, label=row.wiring.item())
        ax.set(
            xscale="log",
            yscale="linear" if name == "least_block" else "log",
            xlabel="units, n",
            ylabel=label,
        )
    ax.legend()
