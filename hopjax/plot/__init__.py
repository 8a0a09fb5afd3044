"""Figures. Each function takes results and an Axes, and none simulates."""

from typing import TYPE_CHECKING, Any

from hopjax.plot.look import COLOURS, style
from hopjax.plot.saving import save
from hopjax.plot.states import pattern_grid, space_time, traces
from hopjax.plot.tours import output_matrix, tour

if TYPE_CHECKING:
    from hopjax.plot.curves import curve, heat_map, phase_diagram

__all__ = [
    "COLOURS",
    "curve",
    "heat_map",
    "output_matrix",
    "pattern_grid",
    "phase_diagram",
    "save",
    "space_time",
    "style",
    "tour",
    "traces",
]


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    """These load on first use, because xarray and SciPy's statistics are slow to import."""
    if name in ("curve", "heat_map", "phase_diagram"):
        from hopjax.plot import curves

        return getattr(curves, name)
    raise AttributeError(f"module 'hopjax.plot' has no attribute {name!r}")
