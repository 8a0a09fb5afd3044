"""Recovery against noise, and the majority map."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj

SIZE = (11, 7)


def draw(result: xr.Dataset, figure: Figure) -> None:
    *panels, step = figure.subplots(2, 2).flat
    for ax, recovered in zip(panels, result.recovered, strict=True):
        hj.plot.curve(recovered, "p", ax, interval="wilson")
        ax.set(xlabel="noise, p", ylabel="fraction recovered", title=recovered.wiring.item())
    p = np.linspace(0, 0.5, 200)
    panels[0].plot(p, hj.theory.dense_recovery(p[:, None], result.d.values, 20), "k--", lw=1)
    panels[0].set_title("dense, with the exact probability dashed")
    wrong = result.wrong.sel(d=641, wiring=["h = 3", "h = 9"])
    hj.plot.curve(
        wrong, "p", step, theory=lambda p: hj.theory.majority_map(p, 3), interval="wilson"
    )
    step.plot(p, hj.theory.majority_map(p, 9), "k--", lw=1.2)
    step.set(xlabel="noise, p", ylabel="fraction wrong after one step", title="d = 641")
