"""The measured exponent of capacity against β, with the theory dashed."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

import hopjax as hj
from studies.modern.softmax_exponent import exponent

SIZE = (6, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    labels = {"beta": r"$\beta$", "value": r"$\alpha$"}
    ax = hj.plot.curve(result, "beta", figure.subplots(), statistic=exponent, labels=labels)
    betas = np.linspace(0.2, 0.7, 50)
    for patterns in result.patterns.values:
        ax.plot(betas, hj.theory.softmax_exponent(betas, str(patterns)), "k--", linewidth=1)
