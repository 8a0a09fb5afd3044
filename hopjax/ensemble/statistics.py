"""Means and intervals, with the trial as the independent unit."""

from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from hopjax.core.checks import require

# Trials near 0 or 1 show little spread, though a rare network may fail outright. This much
# all-or-nothing evidence is added. With none, 95% intervals on overlaps covered as little as 83%.
_PRIOR = 0.003


def summarize(values: xr.DataArray, *, confidence: float = 0.95) -> xr.Dataset:
    """The `mean` over trials, its interval from `low` to `high`, and `n_trials` and `n_nan`.

    Cues that share a network are not independent: average them within each trial first, as in
    `summarize(result.overlap.mean("cue", skipna=False))`. A NaN trial makes the mean NaN.

    The interval is Student's. Where a point's values all lie from 0 to 1, it is Wilson's
    at the sample size that the spread between trials implies, so it stays within those limits.
    """
    if not isinstance(values, xr.DataArray) or "trial" not in values.dims:
        raise TypeError('summarize takes one output of a sweep, such as result["overlap"].')
    require(0 < confidence < 1, f"confidence must lie between 0 and 1, not {confidence}.")
    numbers, n = values.astype(float).drop_attrs(), values.sizes["trial"]
    mean = numbers.mean("trial", skipna=False)
    squared_error = ((numbers - mean) ** 2).mean("trial", skipna=False) / (n - 1 or np.nan)
    quantile = stats.t.ppf((1 + confidence) / 2, n - 1)
    spread = (mean * (1 - mean)).clip(min=0)
    pull = quantile**2 * (squared_error + _PRIOR / n**2) / (spread + _PRIOR / n)
    is_share = ((numbers >= 0) & (numbers <= 1)).all("trial") & (n > 1)
    (low, high), reach = wilson(mean, pull), quantile * np.sqrt(squared_error)
    low, high = xr.where(is_share, low, mean - reach), xr.where(is_share, high, mean + reach)
    interval = {"low": np.minimum(low, mean), "high": np.maximum(high, mean)}
    counts = {"n_trials": n, "n_nan": numbers.isnull().sum("trial")}
    return xr.Dataset({"mean": mean, **interval, **counts})


def wilson(share: Any, pull: Any) -> tuple[Any, Any]:
    """The ends of Wilson's interval. `pull` is the squared quantile over the sample size."""
    reach = (pull * (share * (1 - share)).clip(0) + pull**2 / 4) ** 0.5
    low, high = ((share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
    return low.clip(0, 1), high.clip(0, 1)
