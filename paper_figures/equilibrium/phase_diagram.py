"""The measured overlap under the replica-symmetric lines."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (7, 5.2)


def draw(result: xr.Dataset, figure: Figure) -> None:
    hj.plot.phase_diagram(result.overlap, figure.subplots())
