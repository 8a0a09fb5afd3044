"""Two lines of the Hebbian phase diagram. Retrieval ends where half of the runs from a pattern
keep an overlap above 0.5 after 200 sweeps of 3,000 units. The glass melts where N^(2/3) ⟨q²⟩ is
the same at 100 and 400 units, as mean-field scaling says; each network runs at all
temperatures."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, judge, listed, root

COLD = np.array([0.2, 0.4, 0.6, 0.8])
FEW = [0.003, 0.006, *(np.arange(1, 19) / 100)]
MANY, SIZES = [0.1, 0.2, 0.3], [100, 400]
RATIOS = np.linspace(0.88, 1.12, 5)  # of the temperature to that of the theory


def retrieved(network: hj.Network, patterns: jax.Array, key: jax.Array) -> jax.Array:
    cues = patterns[:, None]
    ends = hj.run(network, cues, hj.Asynchronous(temperature=COLD), steps=200, key=key).state
    return (hj.paired_overlap(ends, cues) > 0.5).mean(0)


def scaled_q2(key: jax.Array, n_units: int, glass_load: float) -> dict[str, jax.Array]:
    patterns_key, start_key, key = jax.random.split(key, 3)
    network = hj.classic.hebbian(
        hj.patterns.random(patterns_key, round(glass_load * n_units), n_units)
    )
    dynamics = hj.Asynchronous(temperature=RATIOS * hj.theory.spin_glass_temperature(glass_load))

    def observe(states: jax.Array) -> jax.Array:
        return jnp.square(hj.measure.replica_overlaps(states, axis=0)).mean(-1)

    start = hj.patterns.random(start_key, 4, n_units)[:, None]
    timing = {"steps": 600, "burn_in": 200, "every": 5, "average": True}
    result = hj.run(network, start, dynamics, key=key, observe=observe, **timing)
    return {"scaled_q2": n_units ** (2 / 3) * result.trace}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    first, second = jax.random.split(key)
    dims = {"retrieved": ["temperature"]}
    retrieval = hj.measure.over_networks(
        retrieved,
        hj.classic.hebbian,
        3000,
        FEW,
        n_cues=2,
        dims=dims,
        trials=8 if full else 3,
        key=first,
    )
    grid, dims = {"n_units": SIZES, "glass_load": MANY}, {"scaled_q2": ["ratio"]}
    glass = hj.ensemble.sweep(
        scaled_q2, grid, static=list(grid), dims=dims, trials=100 if full else 25, key=second
    )
    kept = (
        retrieval.retrieved.squeeze("n_units", drop=True)
        .drop_vars("n_patterns")
        .rename(trial="network")
    )
    return glass.assign(retrieved=kept).assign_coords(temperature=COLD, ratio=RATIOS)


def lines(result: xr.Dataset) -> tuple[xr.Dataset, xr.Dataset]:
    """The load at which retrieval ends, and the temperature at which the glass melts."""

    def half_load(kept: xr.DataArray) -> xr.DataArray:
        lost = (1 - kept.mean("trial")).transpose(..., "load")
        loads = [np.interp(0.5, np.maximum.accumulate(row), FEW) for row in lost.values]
        return xr.DataArray(loads, {"temperature": COLD})

    def melting(scaled: xr.DataArray) -> xr.DataArray:
        gap = np.log(scaled.mean("trial")).diff("n_units").squeeze("n_units", drop=True)
        return root(gap, "ratio") * hj.theory.spin_glass_temperature(MANY)

    return (
        hj.ensemble.summarize(result.retrieved.rename(network="trial"), statistic=half_load),
        hj.ensemble.summarize(result.scaled_q2, statistic=melting),
    )


def claims(result: xr.Dataset) -> list[Claim]:
    retrieval, glass = lines(result)
    loads, temperatures = hj.theory.critical_load(COLD), hj.theory.spin_glass_temperature(MANY)

    return [
        judge(
            f"Retrieval ends on the replica-symmetric line, at T = {listed(COLD)}",
            f"loads {listed(loads)} (here: within 0.02)",
            listed(retrieval.value.values),
            (abs(retrieval.value - loads) < 0.02).all(),
        ),
        judge(
            f"The glass melts at T = 1 + √α, at loads {listed(MANY)}",
            f"{listed(temperatures)} (here: within 5%)",
            listed(glass.value.values),
            (abs(glass.value / temperatures - 1) < 0.05).all(),
        ),
    ]
