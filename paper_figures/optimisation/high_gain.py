"""How the graded network's resting states approach the binary network's."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 3.4)
LABELS = {
    "output_size": "mean size of an output",
    "binary_stable": "fraction whose signs are stable",
    "energy_gap": "energy above the corner's / N",
}


def draw(result: xr.Dataset, figure: Figure) -> None:
    for ax, (name, label) in zip(figure.subplots(1, 3), LABELS.items(), strict=True):
        hj.plot.curve(result[name], "gain", ax).set(xscale="log", ylabel=label)
