"""Figures as files."""

from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopjax.files.atomic import PathLike, replacing
from hopjax.plot.look import TRUETYPE


def save(path: PathLike, figure: Figure | Axes, **options: Any) -> None:
    """Write a figure, or the figure of an Axes. An older file stays until the new one is whole.

    The suffix of `path` gives the format. `options` are those of matplotlib's `savefig`. A PDF
    embeds its fonts as TrueType.
    """
    whole: Any = figure.figure.figure  # an Axes may lie in a subfigure
    options = {"format": Path(path).suffix[1:] or None} | options
    with mpl.rc_context(TRUETYPE), replacing(path) as file:
        whole.savefig(file, **options)
