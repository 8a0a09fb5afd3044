"""How long a sequence each rule follows."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    hebbian, polynomial = figure.subplots(1, 2, sharey=True)
    hj.plot.curve(result.hebbian, "load", hebbian)
    hebbian.axvline(hj.theory.sequence_critical_load(), color="k", ls="--", lw=1.2, label="theory")
    hebbian.set(ylabel="overlap after 300 steps", title="Hebbian rule, 2,000 units")
    hebbian.legend()
    hj.plot.curve(result.polynomial, "length", polynomial)
    polynomial.set(xscale="log", xlabel="patterns in the sequence", ylabel="", title="100 units")
