"""The overlap of sparse patterns against the load, with the theory."""

from functools import partial

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.classic.sparse_coding import ACTIVITY, THRESHOLD

SIZE = (6, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    theory = partial(hj.theory.sparse_overlap, activity=ACTIVITY, threshold=THRESHOLD)
    hj.plot.curve(
        result.overlap,
        "load",
        figure.subplots(),
        theory=theory,
        labels={"overlap": "centred overlap"},
    )
