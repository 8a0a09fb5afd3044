"""The most used memories at each power, and how like a digit they are."""

import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (13, 3.8)


def draw(result: xr.Dataset, figure: Figure) -> None:
    memories, likeness, deciding = figure.subplots(1, 3, width_ratios=[5, 2, 2])
    pictures = result.memories.isel(trial=0).values.reshape(result.power.size, -1, 28, 28)
    hj.plot.pattern_grid(pictures, memories, rows=[f"power {n:g}" for n in result.power.values])
    memories.set_title("The eight most used memories")
    hj.plot.curve(result.likeness, "power", likeness).set_ylabel("best correlation with a digit")
    hj.plot.curve(result.contributing, "power", deciding).set_ylabel("memories that decide")
