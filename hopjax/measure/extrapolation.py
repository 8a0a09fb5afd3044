"""The critical load of an infinite network, from capacity curves at several sizes.

The method: at each size, find the load at which half the patterns are retrieved; fit a line in
1/√N through those loads; and read it at zero. The loads curve, so with four sizes or more the fit
has a term in 1/N too. A straight line reads too low, by about 0.007 from 500 to 2,000 units.

The width of the transition shrinks as 1/√N,
being set by differences between networks. Intervals come from resampling the networks. They cover
sampling error, not the error of that form.
"""

from typing import NamedTuple

import numpy as np
import xarray as xr
from jaxtyping import Float
from scipy.optimize import isotonic_regression

from hopjax.core.inputs.checks import require
from hopjax.measure.ensembles import count_patterns

SIZES_FOR_A_CURVE = 4

_DIMS = "n_units", "load", "trial"
_RESAMPLES = 1000
_LARGEST_DROP = 0.75


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        """To the digits that the interval supports: two of its width."""
        width = self.high - self.low
        if not 0 < width < np.inf:
            return "{:.4g} [{:.4g}, {:.4g}]".format(*self)
        places = max(0, 1 - int(np.floor(np.log10(width))))
        return "{:z,.{places}f} [{:z,.{places}f}, {:z,.{places}f}]".format(*self, places=places)


def half_loads(result: xr.Dataset) -> xr.Dataset:
    """The load that retrieves half in a `capacity` result, for each size and each point of any
    further grid: `value`, `low` and `high`."""
    if further := [dim for dim in result.dims if dim not in _DIMS]:
        axis = result[further[0]]
        return xr.concat([half_loads(result.sel({axis.name: v})) for v in axis.values], axis)
    parts = _estimate(_resampled_half_loads(result))
    variables = {
        name: ("n_units", part) for name, part in zip(Estimate._fields, parts, strict=True)
    }
    return xr.Dataset(variables, {"n_units": result.n_units.values})


def critical_load(result: xr.Dataset) -> Estimate:
    """The half load of a `capacity` result, extrapolated to infinite size.

    The fit is α(N) = α_c + a/√N, and with four sizes or more also + b/N. The interval comes from
    resampling the networks, and does not cover the error of that form.
    """
    require(result.n_units.size >= 2, "Extrapolation needs two sizes or more. Add some to n_units.")
    degree = 1 if result.n_units.size < SIZES_FOR_A_CURVE else 2
    widths = result.n_units.values**-0.5
    at_infinity = np.polyfit(widths, _resampled_half_loads(result), degree, w=1 / widths)[-1]
    return Estimate(*map(float, _estimate(at_infinity)))


def _estimate(draws: Float[np.ndarray, "*sizes draws"]) -> tuple[np.ndarray, ...]:
    return draws[..., 0], *np.quantile(draws[..., 1:], [0.025, 0.975], axis=-1)


def _resampled_half_loads(result: xr.Dataset) -> Float[np.ndarray, "sizes draws"]:
    """The first draw is the sample itself."""
    require(
        "retrieved" in result and set(result.retrieved.dims) == set(_DIMS),
        f"Give a result of hj.measure.capacity over {_DIMS}. Keep those with lists, as in "
        ".sel(n_units=[500]), and pick one value of any other, as in .sel(noise=0.1).",
    )
    ordered = result.sortby("load").transpose(*_DIMS)
    require(ordered.retrieved.notnull(), "Some trials are NaN. Finish or mend the sweep first.")
    trials, random = ordered.sizes["trial"], np.random.default_rng(0)
    require(trials >= 2, "An interval needs two networks or more at each point. Add trials.")
    crossings = []
    for size, shares in zip(ordered.n_units.values, ordered.retrieved.values, strict=True):
        counts = np.array([count_patterns(load, size) for load in ordered["load"].values])
        means = shares.mean(1)
        require(
            means[0] > 0.5 > means[-1],
            f"At {size} units the fraction retrieved runs from {means[0]:.2f} to {means[-1]:.2f}, "
            "and does not fall through a half. Widen the range of loads.",
        )
        require(
            (-np.diff(means)).max() <= _LARGEST_DROP,
            f"At {size} units most of the transition falls between two loads, so its middle is "
            "unknown. Space the loads more closely.",
        )
        resampled = [random.choice(row, (_RESAMPLES, trials)).mean(1) for row in shares]
        curves = [means, *np.transpose(resampled)]
        crossings.append([_crossing(counts / size, curve) for curve in curves])
    return np.array(crossings)


def _crossing(loads: np.ndarray, shares: np.ndarray) -> float:
    """Where the nearest curve that never rises passes through a half."""
    failures = isotonic_regression(1 - shares).x
    return np.interp([0.5 - 1e-9, 0.5 + 1e-9], failures, loads).mean()
