"""The period against the size, and its rate of growth against the symmetry."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.cycles.random_cycles import growth_rate

SIZE = (10, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    hj.plot.curve(
        result.log_period,
        "n_units",
        left,
        labels={"n_units": "$N$", "log_period": "mean ln period"},
    )
    hj.plot.curve(
        result, "symmetry", right, statistic=growth_rate, labels={"value": "rate of growth"}
    )
