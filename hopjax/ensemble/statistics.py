"""Means and intervals, with the trial as the independent unit."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr
from scipy import stats

from hopjax.core.inputs.checks import as_choice, require
from hopjax.ensemble.results import COUNTS, holds_booleans

INTERVALS = ("student", "wilson", "sem")

Statistic = Callable[[Any], xr.DataArray]

_RESAMPLES = 1000

# Fractions near 0 or 1 show little spread, though a rare network may fail outright. This much
# all-or-nothing evidence is added. With none, 95% intervals on overlaps covered as little as 83%.
_PRIOR = 0.003


def summarize(
    values: xr.DataArray | xr.Dataset,
    interval: str | None = None,
    *,
    confidence: float = 0.95,
    statistic: Statistic | None = None,
) -> xr.Dataset:
    """The `mean` over trials, its interval from `low` to `high`, and `n_trials` and `n_nan`.

    Cues that share a network are not independent: average them within each trial first, as in
    `summarize(result.overlap.mean("cue", skipna=False))`. A NaN trial makes the mean NaN.

    Args:
        values: one output of a sweep, or with a `statistic`, also a whole result.
        interval: "student", which is mean ± t s/√n; "sem", which is mean ± s/√n at any confidence;
            or "wilson", for booleans and fractions. Fractions that vary less than booleans would
            count as a larger sample. By default it is Wilson's for booleans, else Student's.
        statistic: any function of `values` that reduces its trials. Its `value` then takes the
            place of the mean. The interval comes from resampling the trials, and so the disorder;
            with "sem" it is one standard deviation of the resampled values.

    Example::

        summarize(result, statistic=lambda r: r.q4.mean("trial") / r.q2.mean("trial") ** 2)
    """
    kinds = xr.DataArray if statistic is None else (xr.DataArray, xr.Dataset)
    if not isinstance(values, kinds) or "trial" not in values.dims:
        raise TypeError(
            'Give one output of a sweep with all its trials, such as result["overlap"].'
        )
    require(0 < confidence < 1, f"confidence must lie between 0 and 1, not {confidence}.")
    if statistic is not None:
        require(interval in (None, "sem"), 'A statistic is resampled. Pass no interval, or "sem".')
        return _resampled(statistic, values, None if interval else confidence)
    assert isinstance(values, xr.DataArray)
    default = "wilson" if holds_booleans(values) else "student"
    interval = as_choice("interval", default if interval is None else interval, INTERVALS)
    was_run = _was_run(values)
    numbers = values.astype(float).drop_attrs().drop_vars(COUNTS, errors="ignore")
    n = was_run.sum("trial")

    def over_trials(terms: xr.DataArray) -> xr.DataArray:
        return terms.where(was_run, 0).sum("trial", skipna=False) / n.where(n > 0)

    mean = over_trials(numbers)
    variance = over_trials((numbers - mean) ** 2)
    if interval == "wilson":
        require(
            ~((numbers < 0) | (numbers > 1)).any(),
            'Wilson\'s interval is for values from 0 to 1. Use interval="student".',
        )
        low, high = wilson(mean, _effective_trials(mean, variance, n, confidence), confidence)
    else:
        multiple = 1 if interval == "sem" else _student(n, confidence)
        reach = np.sqrt(variance / (n - 1).where(n > 1)) * multiple
        low, high = mean - reach, mean + reach
    counts = {"n_trials": n, "n_nan": (numbers.isnull() & was_run).sum("trial")}
    return xr.Dataset({"mean": mean, "low": low, "high": high, **counts})


def _was_run(values: Any) -> xr.DataArray:
    """False past the last trial of a point that has fewer than others."""
    trials = values["trial"].reset_coords(drop=True)
    if COUNTS not in values.coords:
        return xr.ones_like(trials, bool)
    return trials < values[COUNTS].reset_coords(drop=True)


def _resampled(statistic: Statistic, values: Any, confidence: float | None) -> xr.Dataset:
    """Efron's bootstrap. Points draw alike, since their trials may share their disorder."""
    value = statistic(values)
    if not isinstance(value, xr.DataArray) or "trial" in value.dims:
        raise TypeError('statistic must give a DataArray with no trials, as .mean("trial") does.')
    _require_skipping(statistic, values, value)
    was_run = _was_run(values.sortby("trial")).transpose(..., "trial")
    values, n, random = values.sortby("trial"), was_run.sum("trial"), np.random.default_rng(0)
    unlabelled = values.drop_vars("trial", errors="ignore")
    places = np.arange(values.sizes["trial"])

    def resample() -> np.ndarray:
        drawn = (random.random(len(places)) * n.values[..., None]).astype(int)
        picks = xr.Variable(was_run.dims, np.where(was_run.values, drawn, places))
        drawn_values = unlabelled.isel(trial=picks).assign_coords(trial=values["trial"])
        return statistic(drawn_values).transpose(*value.dims).values

    def at_each_value(counts: xr.DataArray, reduce: Callable) -> xr.DataArray:
        kept = [dim for dim in counts.dims if dim in value.dims]
        shared = [dim for dim in kept if value[dim].isin(counts[dim]).all()]  # not interpolated
        counts = counts.sel({dim: value[dim].values for dim in shared})
        return reduce(counts, [dim for dim in counts.dims if dim not in shared]).reset_coords(
            drop=True
        )

    outputs = _read_by(statistic, values) if isinstance(values, xr.Dataset) else [values]
    failures = [at_each_value(one.isnull() & was_run, xr.DataArray.sum) for one in outputs]
    n_nan, fewest = functools.reduce(np.maximum, failures), at_each_value(n, xr.DataArray.min)
    value = value.drop_attrs().drop_vars(COUNTS, errors="ignore").astype(float)
    draws = np.array([resample() for _ in range(_RESAMPLES)], float)
    if confidence is None:
        ends = value.values + np.multiply.outer([-1, 1], draws.std(0))
    else:
        ends = _expanded_percentiles(draws, max(2, int(fewest.min())), confidence)
    low, high = (value.copy(data=end).where(fewest > 1) for end in ends)
    summary = xr.Dataset({"value": value, "low": low, "high": high}).where(n_nan == 0)
    return summary.assign(n_trials=fewest, n_nan=n_nan)


def _require_skipping(statistic: Statistic, values: Any, value: xr.DataArray) -> None:
    """Where points differ in their trials, one more empty trial must change nothing."""
    if COUNTS not in values.coords:
        return
    trials = values["trial"].values
    padded = statistic(values.reindex(trial=np.append(trials, trials.max() + 1)))
    require(
        np.allclose(padded, value, rtol=1e-5, atol=0, equal_nan=True),
        "Points with fewer trials are filled with NaN, and this statistic counts those. Keep them "
        'NaN, as (x > 0).where(x.notnull()).mean("trial") does.',
    )


def _read_by(statistic: Statistic, result: xr.Dataset) -> list[xr.DataArray]:
    """The outputs that a statistic cannot do without. NaN in the others does not count."""

    def is_needed(name: Any) -> bool:
        try:
            statistic(result.drop_vars(name))
        except (AttributeError, KeyError):
            return True
        return False

    needed = [output for name, output in result.items() if is_needed(name)]
    return needed or list(result.values())


def _expanded_percentiles(draws: np.ndarray, n: int, confidence: float) -> np.ndarray:
    """Plain percentiles are too narrow for few trials, as a normal is beside Student's t
    (Hesterberg 2015)."""
    tail = stats.norm.sf(np.sqrt(n / (n - 1)) * stats.t.ppf((1 + confidence) / 2, n - 1))
    return np.quantile(draws, [tail, 1 - tail], axis=0)


def _student(n: xr.DataArray, confidence: float) -> xr.DataArray:
    return n.copy(data=stats.t.ppf((1 + confidence) / 2, n.values - 1))


def wilson(fraction: Any, n_trials: Any, confidence: float = 0.95) -> tuple[Any, Any]:
    """The ends of Wilson's (1927) score interval."""
    pull = stats.norm.ppf((1 + confidence) / 2) ** 2 / n_trials
    centre = (fraction + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * fraction * (1 - fraction) + pull**2 / 4) / (1 + pull)
    # At 0 and 1, rounding must not leave the fraction outside.
    return np.minimum(centre - reach, fraction).clip(0), np.maximum(centre + reach, fraction).clip(
        0, 1
    )


def _effective_trials(mean: Any, variance: Any, n: Any, confidence: float) -> Any:
    """The number of booleans that would pin the mean as well. It is n for booleans themselves."""
    normal = stats.norm.ppf((1 + confidence) / 2)
    # The variance is itself estimated, which Student's quantile allows for.
    caution = (normal / _student(n, confidence)) ** 2 * (n - 1) / n
    gain = (mean * (1 - mean) + _PRIOR / n) / (variance + _PRIOR / n)
    return np.fmax(gain * caution, 1) * n  # one trial gives no variance
