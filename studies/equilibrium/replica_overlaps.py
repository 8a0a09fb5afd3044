"""The overlap of two replicas of a Hebbian network of 200 units. The paramagnet (T = 2.2) and the
glass (T = 0.5) are the ends of one tempering ladder at load 0.3, run for 3,000 sweeps after a
burn-in of 1,000. For retrieval, at load 0.03 and T = 0.5, both replicas start at one pattern."""

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

N_UNITS, LOAD = 200, 0.3
LADDER = np.geomspace(0.5, 2.2, 12)
PHASES = ["paramagnet", "retrieval", "glass"]


def trial(key: jax.Array, n_units: int) -> dict[str, jax.Array]:
    patterns_key, start_key, glass_key, retrieval_key = jax.random.split(key, 4)
    patterns = hj.patterns.random(patterns_key, round(LOAD * n_units), n_units)

    def overlaps(
        stored: jax.Array, start: jax.Array, dynamics: hj.Dynamics, key: jax.Array
    ) -> jax.Array:
        def observe(states: jax.Array) -> jax.Array:
            return hj.measure.replica_overlaps(states, axis=0)

        timing = {"steps": 4000, "burn_in": 1000, "every": 5}
        return hj.run(
            hj.classic.hebbian(stored), start, dynamics, key=key, observe=observe, **timing
        ).trace

    start = hj.patterns.random(start_key, 2, n_units)[:, None]
    ladder = overlaps(patterns, start, hj.Tempering(LADDER), glass_key)
    few, warm = patterns[: round(0.03 * n_units)], hj.Asynchronous(temperature=0.5)
    retrieval = overlaps(few, jnp.tile(few[0], (2, 1)), warm, retrieval_key)
    series = ladder[:, -1], retrieval, ladder[:, 0]
    return {"probability": jnp.stack([hj.measure.overlap_distribution(q, n_units) for q in series])}


def run(key: jax.Array, full: bool) -> xr.Dataset:
    grid, dims = {"n_units": [N_UNITS]}, {"probability": ["phase", "q"]}
    result = hj.ensemble.sweep(
        trial, grid, static="n_units", dims=dims, trials=60 if full else 12, key=key
    )
    return result.squeeze("n_units").assign_coords(phase=PHASES, q=np.linspace(-1, 1, N_UNITS + 1))


def claims(result: xr.Dataset) -> list[Claim]:
    def mean(phase: str, observable: xr.DataArray) -> "hj.measure.Estimate":
        return estimate((result.probability.sel(phase=phase) * observable).sum("q"))

    theory = 1 / (1 - LOAD / (LADDER[-1] - 1) ** 2)
    width, peak = mean("paramagnet", N_UNITS * result.q**2), mean("retrieval", result.q > 0.7)
    frozen, middle = mean("glass", abs(result.q) > 0.6), mean("glass", abs(result.q) < 0.3)
    return [
        judge(
            "In the paramagnet q is of order 1/√N",
            f"N⟨q²⟩ = 1/(1 − α/(T − 1)²) = {theory:.3f} (here: within 5%)",
            width,
            abs(width.value / theory - 1) < 0.05,
        ),
        judge(
            "In retrieval P(q) is one peak near 1",
            "all weight near m² (here: over 0.95 above q = 0.7)",
            peak,
            peak.value > 0.95,
        ),
        judge(
            "In the glass P(q) has frozen peaks, and weight between them",
            "replica symmetry is broken (here: over 0.3 past ±0.6, and over 0.05 within ±0.3)",
            f"{frozen} and {middle}",
            frozen.low > 0.3 and middle.low > 0.05,
        ),
    ]
