"""Sampled against exact probabilities, and a restricted machine's filters and samples."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11.5, 3.9)


def draw(result: xr.Dataset, figure: Figure) -> None:
    chances, filters, samples = figure.subplots(1, 3)
    chances.loglog(result.exact, result.sampled, ".", ms=4)
    chances.plot(*2 * [[result.exact.min(), result.exact.max()]], "k--", lw=1)
    chances.set(xlabel="exact probability of a state", ylabel="fraction of samples")
    scaled = result.filters / abs(result.filters).max("pixel")
    hj.plot.pattern_grid(scaled.values.reshape(4, 5, 8, 8), filters).set_title("Filters")
    hj.plot.pattern_grid(result.samples.values.reshape(4, 5, 8, 8), samples).set_title("Samples")
