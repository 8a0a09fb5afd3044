"""Capacity curves by size, and their extrapolation."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (13, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    overlaps, shares, sizes = figure.subplots(1, 3)
    limit = hj.theory.critical_load()
    hj.plot.curve(result.overlap, "load", overlaps, theory=hj.theory.retrieval_overlap)
    overlaps.set_ylabel("final overlap")
    hj.plot.curve(
        result.retrieved, "load", shares, theory=lambda load: load <= limit, interval="wilson"
    )
    shares.set_ylabel("fraction retrieved")
    half, critical = hj.measure.half_loads(result), hj.measure.critical_load(result)
    x = half.n_units.values**-0.5
    errors = [half.value - half.low, half.high - half.value]
    sizes.errorbar(x, half.value, errors, fmt="o", markersize=4, label="measured")
    span, fit = np.linspace(0, x.max()), np.polyfit(x, half.value, 2, w=1 / x)
    sizes.plot(span, np.polyval(fit, span), color="0.5", lw=1, label="fit")
    errors = [[critical.value - critical.low], [critical.high - critical.value]]
    sizes.errorbar(0, critical.value, errors, fmt="s", markersize=4, label="extrapolated")
    sizes.axhline(limit, color="k", ls="--", lw=1.2, label="theory")
    sizes.set(xlabel="1 / √N", ylabel="load that retrieves half")
    sizes.legend()
