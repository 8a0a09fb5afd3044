"""Validity and length over two of the 1985 constants."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

SIZE = (10, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    titles = {"valid": "Fraction of valid tours", "length": "Mean length of the valid ones"}
    for ax, (name, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        mean = result[name].mean("trial").transpose("n", "D").values
        image = ax.imshow(mean, origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(mean):
            colour = "w" if image.norm(value) < 0.5 else "k"
            ax.text(
                column,
                row,
                "none" if np.isnan(value) else f"{value:.2f}",
                c=colour,
                ha="center",
                va="center",
            )
        published = list(result.D.values).index(500), list(result.n.values).index(15)
        ax.plot(*published, "s", ms=34, mfc="none", mec="#D55E00", mew=2)
        ax.set_xticks(range(result.D.size), [f"{value:g}" for value in result.D.values])
        ax.set_yticks(range(result.n.size), [f"{value:g}" for value in result.n.values])
        ax.set(xlabel="D, the weight of distance (boxed: as published)", ylabel="n", title=title)
