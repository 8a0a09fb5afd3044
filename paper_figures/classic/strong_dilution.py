"""The overlap under strong dilution, with the theory."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (6, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    labels = {"load": "patterns for each input"}
    hj.plot.curve(
        result.overlap, "load", figure.subplots(), theory=hj.theory.diluted_overlap, labels=labels
    )
