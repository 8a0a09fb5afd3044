"""Random starts in networks of 100 units: Hebbian with 10 patterns, followed unit by unit; and
random integer weights, symmetric or not, for up to 200 sweeps."""

import jax
import jax.numpy as jnp
import xarray as xr

import hopjax as hj
from studies.claims import Claim, estimate, judge

N_UNITS = 100


def trial(key: jax.Array, n_patterns: int) -> dict[str, jax.Array]:
    pattern_key, start_key, weight_key, order_key = jax.random.split(key, 4)
    hebbian = hj.classic.hebbian(hj.patterns.random(pattern_key, n_patterns, N_UNITS), scale=1)
    start = hj.patterns.random(start_key, 1, N_UNITS)[0]
    trace = hj.trace_units(hebbian, start, steps=6, key=order_key)
    energy = hj.energy(hebbian, jnp.vstack([start, trace.state]))
    draws = jax.random.randint(weight_key, (N_UNITS, N_UNITS), -99, 100, jnp.int32)
    asymmetric = hj.DenseNetwork(jnp.triu(draws, 1) + jnp.tril(draws, -1))
    symmetric = hj.DenseNetwork(jnp.triu(draws, 1) + jnp.triu(draws, 1).T)
    return {
        "energy": energy,
        "drop_is_field": (jnp.diff(energy) == -2 * jnp.abs(trace.field) * trace.flipped).all(),
        "symmetric_ends": hj.recall(symmetric, start, key=order_key, max_steps=200).converged,
        "asymmetric_ends": hj.recall(asymmetric, start, key=order_key, max_steps=200).converged,
        "period": hj.recall(symmetric, start, hj.Synchronous(), max_steps=200).period,
    }


def run(key: jax.Array, full: bool) -> xr.Dataset:
    return hj.ensemble.sweep(
        trial,
        {"n_patterns": [10]},
        static="n_patterns",
        dims={"energy": ["visit"]},
        trials=2000 if full else 200,
        key=key,
    ).squeeze("n_patterns")


def claims(result: xr.Dataset) -> list[Claim]:
    runs, exact = result.sizes["trial"], int(result.drop_is_field.sum())
    short = int(result.period.isin([1, 2]).sum())
    symmetric, asymmetric = (estimate(result.symmetric_ends), estimate(result.asymmetric_ends))
    return [
        judge(
            "Each flip lowers the energy by twice the size of its field",
            "always",
            f"{exact} of {runs} runs",
            exact == runs,
        ),
        judge(
            "Recall ends with symmetric weights, and need not without",
            "fraction ended: 1, and less",
            f"{symmetric}, and {asymmetric}",
            symmetric.value == 1 and asymmetric.high < 1,
        ),
        judge(
            "Symmetric weights under synchronous updates end in period 1 or 2",
            "always",
            f"{short} of {runs} runs",
            short == runs,
        ),
    ]
