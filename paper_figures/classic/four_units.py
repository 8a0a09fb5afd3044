"""The weights, the states and the energy of the four-unit example."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (10, 3.2)


def draw(result: xr.Dataset, figure: Figure) -> None:
    weights, states, energy = figure.subplots(1, 3)
    units = np.arange(1, 5)
    weights.imshow(result.weights, cmap="RdBu", vmin=-4, vmax=4)
    for (target, source), weight in np.ndenumerate(result.weights.values):
        weights.text(source, target, f"{weight:g}", ha="center", va="center")
    weights.set_xticks(units - 1, units)
    weights.set_yticks(units - 1, units)
    weights.set(xlabel="from unit", ylabel="to unit", title="weights")
    hj.plot.pattern_grid(
        result.state.values[:, :, None, None],
        states,
        rows=["cue", *(f"after unit {unit}" for unit in units)],
        columns=[str(unit) for unit in units],
    )
    states.set_title("states (white is +1)")
    hj.plot.traces(result.energy, energy, ylabel="energy", first_step=0)
    energy.set_xlabel("units visited")
