"""The tolerated number of attacked units, beside the claimed order."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from studies.cycles.attack_scaling import most_tolerated

SIZE = (6, 4)


def draw(result: xr.Dataset, figure: Figure) -> None:
    ax = figure.subplots()
    ax.loglog(result.d, most_tolerated(result), "o-", label="tolerated")
    ax.loglog(result.d, np.sqrt(result.d) / np.log(result.d), "k--", label="√d / ln d")
    ax.set(xlabel="units in a block, d", ylabel="attacked units in each block")
    ax.legend()
