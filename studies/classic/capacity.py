"""Hebbian networks started at 32 of their patterns. A pattern is retrieved if its overlap ends at
0.8 or more. The load that retrieves half is extrapolated by a parabola in 1/√N. The interval leaves
out the error of that form."""

import jax
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

LOADS = [0.1, 0.12, 0.13, 0.14, 0.145, 0.15, 0.155, 0.16, 0.17, 0.18, 0.2]
AMENDED = "the capacity passed if two intervals overlapped, which noisier data did sooner."


def run(key: jax.Array, full: bool) -> xr.Dataset:
    sizes = [500, 1000, 2000, 4000, 8000]
    return hj.measure.capacity(hj.classic.hebbian, sizes, LOADS, trials=60 if full else 12, key=key)


def claims(result: xr.Dataset) -> list[Claim]:
    critical = hj.measure.critical_load(result)
    largest = result.sel(n_units=8000)
    overlap = estimate(largest.overlap.sel(load=0.1))
    small, large = (
        estimate(result.retrieved.sel(n_units=n, load=0.16), "wilson") for n in (500, 8000)
    )
    drop = result.retrieved.sel(load=0.14) - result.retrieved.sel(load=0.17)
    gentle, steep = (estimate(drop.sel(n_units=n)) for n in (500, 8000))
    return [
        judge(
            "Capacity is about 0.138 N",
            "0.138 by theory; 0.141 by simulation (here: the whole interval within 0.01 of that)",
            critical,
            critical.low > 0.131 and critical.high < 0.151,
        ),
        judge(
            "Below capacity the overlap follows the theory, at load 0.1",
            f"{hj.theory.retrieval_overlap(0.1):.4f} (here: within 0.001)",
            overlap,
            abs(overlap.value - hj.theory.retrieval_overlap(0.1)) < 0.001,
        ),
        judge(
            "One size alone misleads: the fraction retrieved at load 0.16",
            "0 at infinite size",
            f"{small} at 500 units, {large} at 8,000",
            large.high < 0.5 < small.low,
        ),
        judge(
            "Memories fail more sharply as N grows: the fraction lost from load 0.14 to 0.17",
            "grows to 1",
            f"{gentle} at 500 units, {steep} at 8,000",
            gentle.high < steep.low,
        ),
    ]
