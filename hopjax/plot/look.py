"""The one style of all figures."""

from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.legend import Legend

# Okabe and Ito's palette, which colour-blind readers can tell apart; its pale yellow is left out.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "os^Dv<>P"

# Journals refuse matplotlib's default Type 3 fonts.
TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}

_SETTINGS: Any = TRUETYPE | {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "savefig.dpi": 130,
}


def style() -> AbstractContextManager[None]:
    """The style as a context, for whole figures: `with hj.plot.style(): ...`."""
    return mpl.rc_context(_SETTINGS)


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the Axes of a new pyplot figure."""
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt  # picks a display back end, so only on demand

    with style():
        return plt.subplots()[1]


def series(index: int) -> dict[str, Any]:
    """The look of one of several lines: shapes differ as well as colours."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 4,
    }


def literal(text: str) -> str:
    """Text that matplotlib shows as it is. Turning math off instead would outlast this label."""
    return str(text).replace("$", r"\$")


def legend(
    ax: Axes, handles: list[Any], labels: list[str], title: str = "", **placement: Any
) -> Legend:
    """A legend whose labels, but not its title, are shown as they were typed."""
    with style():  # a label that starts with an underscore would be left out
        box = ax.legend(handles, [""] * len(labels), title=title, **placement)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    return box


def label_axes(ax: Axes, x: str, y: str) -> None:
    """Axis labels that are shown as they were typed."""
    ax.set_xlabel(literal(x))
    ax.set_ylabel(literal(y))
