"""Overlaps with archetypes that were never seen, and with hidden features."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (9, 3.6)


def draw(result: xr.Dataset, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    hj.plot.curve(
        result.overlap, "n_examples", left, labels={"n_examples": "examples of each archetype"}
    )
    left.plot(result.n_examples, result.theory, "k--", linewidth=1)
    labels = {"n_patterns": "patterns stored", "feature_overlap": "overlap with the features"}
    hj.plot.curve(result.feature_overlap, "n_patterns", right, labels=labels)
    for ax in (left, right):
        ax.set_xscale("log")
    left.set_xticks(result.n_examples, result.n_examples.values)
    left.minorticks_off()
