"""A row of the table of claims."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

import hopjax as hj


class Claim(NamedTuple):
    claim: str
    published: str
    measured: str
    verdict: str


def judge(claim: str, published: str, measured: Any, holds: Any) -> Claim:
    """A row whose verdict follows from the measurement."""
    return Claim(claim, published, str(measured), "holds" if holds else "not reproduced")


def explore(question: str, measured: Any) -> Claim:
    """A row for a question that has no published answer."""
    return Claim(question, "open", str(measured), "our own exploration")


def estimate(values: xr.DataArray, interval: str | None = None) -> "hj.measure.Estimate":
    """The mean and 95% interval at one point of a sweep."""
    summary = hj.ensemble.summarize(values, interval)
    return hj.measure.Estimate(*(summary[part].item() for part in ("mean", "low", "high")))


def resampled(result: Any, statistic: Callable[[Any], xr.DataArray]) -> "hj.measure.Estimate":
    """A statistic that is one number, with its 95% interval."""
    summary = hj.ensemble.summarize(result, statistic=statistic)
    return hj.measure.Estimate(*(summary[part].item() for part in ("value", "low", "high")))


def slope(values: xr.DataArray, dim: str) -> xr.DataArray:
    """That of the straight line of least squares along `dim`."""
    offsets = values[dim] - values[dim].mean()
    return (offsets * values).sum(dim) / (offsets**2).sum()


def root(values: xr.DataArray, dim: str) -> xr.DataArray:
    """Where the straight line of least squares along `dim` passes through zero."""
    return values[dim].mean() - values.mean(dim) / slope(values, dim)


def listed(values: Any, form: str = ".3g") -> str:
    """Numbers, with commas between."""
    return ", ".join(format(value, form) for value in np.ravel(values))
