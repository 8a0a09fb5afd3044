"""Observables of a Monte Carlo run. A series has its steps on the first axis, as a trace does."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from hopjax.core.inputs.checks import as_count, as_numbers, as_reals, as_within, require
from hopjax.core.inputs.spins import as_spins, overlap

_FEWEST_TIMES = 50  # in a series that says what its autocorrelation time is


def replica_overlaps(states: ArrayLike, axis: int = -2) -> Float[Array, "*batch pairs"]:
    """q = s^a · s^b / N for each pair a < b of the replicas along `axis`.

    Replicas are independent chains on one network, such as the cues of one batch.
    """
    spins = as_spins(states)
    require(
        -spins.ndim <= axis < spins.ndim - 1 and axis != -1 and spins.shape[axis] > 1,
        f"Give two replicas or more along a batch axis. The states have shape {spins.shape}.",
    )
    replicas = jnp.moveaxis(spins, axis, -2)
    groups = replicas.reshape(-1, *replicas.shape[-2:])
    first, second = np.triu_indices(replicas.shape[-2], 1)
    pairs = jax.vmap(overlap)(groups, groups)[:, first, second]
    return pairs.reshape(*replicas.shape[:-2], -1)


def overlap_distribution(overlaps: ArrayLike, n_units: int) -> Float[Array, "units+1"]:
    """P(q): the fraction of all `overlaps` at each possible value, `linspace(-1, 1, N + 1)`."""
    values, n_units = as_within("overlaps", overlaps, -1, 1), as_count("n_units", n_units, 1)
    agreeing = jnp.round((values.ravel() + 1) * n_units / 2).astype(jnp.int32)
    fractions = jnp.bincount(agreeing, length=n_units + 1).astype(float) / values.size
    return jnp.where(jnp.isnan(values).any(), jnp.nan, fractions)


def susceptibility(
    series: ArrayLike, n_units: int, temperature: ArrayLike
) -> Float[Array, "*batch"]:
    """χ = N (⟨m²⟩ − ⟨m⟩²) / T, for an order parameter m. `temperature` broadcasts over the batch.

    In an ordered phase pass `|m|`, since a finite network reverses from time to time.

    Args:
        series: m, with the steps on the first axis.
        n_units: N.
    """
    require(as_numbers("temperature", temperature) > 0, "temperature must be above zero.")
    variance, heat = _as_series(series).var(0), as_within("temperature", temperature, low=0)
    variance, heat = jnp.broadcast_arrays(variance, heat.astype(variance.dtype))
    return as_count("n_units", n_units, 1) * variance / heat


def binder_cumulant(series: ArrayLike) -> Float[Array, "*batch"]:
    """U = 1 − ⟨m⁴⟩ / (3 ⟨m²⟩²) (Binder 1981): 0 for Gaussian m, and 2/3 in an ordered phase.

    With quenched disorder, average the two moments over it first; see `hj.ensemble.summarize`.

    Args:
        series: m, with the steps on the first axis.
    """
    squares = _as_series(series) ** 2
    return 1 - (squares**2).mean(0) / (3 * squares.mean(0) ** 2)


def autocorrelation_time(series: ArrayLike) -> Float[Array, "*batch"]:
    """τ = ½ + Σ ρ(t), in observations. The mean of n has the variance of n / 2τ independent ones.

    The sum stops before the first pair ρ(2k) + ρ(2k + 1) that is not positive (Geyer 1992). It is
    NaN for a constant series, or for one shorter than 50 τ, where it would come out too small.
    """
    values = _as_series(series)
    length, batch = len(values), values.shape[1:]
    spectrum = jnp.fft.rfft(values - values.mean(0, keepdims=True), 2 * length, axis=0)
    covariances = jnp.fft.irfft(jnp.abs(spectrum) ** 2, axis=0)[: length - length % 2]
    pairs = (covariances / covariances[:1]).reshape(-1, 2, *batch).sum(1)
    time = pairs.sum(0, where=jax.lax.cummin(pairs, axis=0) > 0) - 0.5
    is_known = (length >= _FEWEST_TIMES * time.clip(0.5)) & (values != values[:1]).any(0)
    return jnp.where(is_known & jnp.isfinite(values).all(0), time.clip(0), jnp.nan)


def _as_series(series: ArrayLike) -> Float[Array, "steps *batch"]:
    values = as_reals("series", series)
    require(values.ndim > 0 and len(values) > 1, "Give two steps or more, on the first axis.")
    return values
