"""The final overlap of each of 32 patterns in Hebbian networks of 2,000 units."""

import jax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.measure.over_networks(
        hj.measure.final_overlaps,
        hj.classic.hebbian,
        2000,
        [0.13, 0.15, 0.17, 0.19],
        dims={"final_overlaps": ["cue"]},
        trials=300 if full else 40,
        key=key,
    ).squeeze("n_units")


def claims(result: xr.Dataset) -> list[Claim]:
    overlaps = result.final_overlaps.sel(load=0.15)
    low, between, high = (
        estimate(((overlaps > a) & (overlaps <= b)).mean("cue"), "wilson")
        for a, b in [(0.2, 0.45), (0.55, 0.8), (0.8, 1)]
    )
    return [
        judge(
            "A memory survives or collapses, and seldom fades: overlaps at load 0.15",
            "two peaks",
            f"fractions {low} from 0.2 to 0.45, {between} from 0.55 to 0.8, {high} above",
            between.high < min(low.low, high.low),
        )
    ]
