"""Recall and basin size against the number stored, for every rule."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 7)
LABELS = {"recalled": "fraction recalled exactly", "radius": "basin radius (fraction of units)"}
TITLES = {"random": "Random patterns of 100 units", "digits": "Digits of 64 pixels"}


def draw(result: xr.Dataset, figure: Figure) -> None:
    for axes, (name, label) in zip(figure.subplots(2, 2), LABELS.items(), strict=True):
        for ax, (data, title) in zip(axes, TITLES.items(), strict=True):
            # Twelve shaded bands would hide each other.
            for index, runs in enumerate(result[name].sel(data=data)):
                error = runs.std("trial", ddof=1) / runs.sizes["trial"] ** 0.5
                look = {"fmt": "o-" if index >= 6 else "s--", "c": hj.plot.COLOURS[index % 6]}
                ax.errorbar(
                    runs.n_stored, runs.mean("trial"), error, ms=3, label=runs.rule.item(), **look
                )
            ax.set(xlabel="patterns stored", ylabel=label, title=title)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside right center", title="bars: standard errors"
    )
