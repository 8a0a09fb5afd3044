"""Half-hidden digits, and the fraction retrieved by each score and separation."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (12, 4.4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    examples, rates = figure.subplots(1, 2, width_ratios=[2, 3])
    hj.plot.pattern_grid(
        result.pictures.values.reshape(5, -1, 28, 28), examples, rows=list(result.stage.values)
    )
    for curve, marker in zip(result.retrieved.T, "os^Dv<>PX", strict=True):
        rates.plot(result.n_stored, curve, marker=marker, label=curve.memory.item())
    rates.set(xscale="log", xlabel="digits stored", ylabel="fraction retrieved")
    rates.legend(loc="upper left", bbox_to_anchor=(1, 1))
