"""Whether a trained machine's samples are distributed as its data are."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from hopjax.classic.boltzmann.machines import AnyMachine, sample
from hopjax.core.backend.arithmetic import matmul

_SAMPLES, _SWEEPS = 2000, 300
_LARGEST_MISMATCH = 0.15
_LARGEST_IMBALANCE = 0.05  # 4.5 standard errors of the samples; 0.05 in a fraction near a half
_REGIONS = 2, 4, 8, 16, 32

Rows = Int[Array, "rows visible"]


class Training(NamedTuple):
    """A trained machine, with what it takes to judge it. Judging draws 2,000 fresh samples.

    `history` holds what was observed after each epoch.
    """

    machine: Any
    data: Rows
    key: Array
    history: Any = None

    @property
    def mismatch(self) -> Float[Array, ""]:
        """The root-mean-square gap between the samples and the data, in the means of the visible
        units and of their products. Sampling alone gives about 0.02. It is NaN after divergence."""
        return _gaps(self.machine, self.data, self.key)[0]

    @property
    def imbalance(self) -> Float[Array, ""]:
        """The largest gap between the fractions of samples and of data in one region, as a gap in
        arcsin √fraction. It shows a mode that is lost or weighted wrongly, which moments can hide.

        The regions are the states nearest to each of 2, 4, … 32 rows of data that lie far apart.
        """
        return _gaps(self.machine, self.data, self.key)[1]

    @property
    def converged(self) -> Bool[Array, ""]:
        """Whether `mismatch` is under 0.15, and `imbalance` under 0.05 plus the data's own
        standard error, 1 / (2 √rows)."""
        mismatch, imbalance = _gaps(self.machine, self.data, self.key)
        allowed = _LARGEST_IMBALANCE + 0.5 / self.data.shape[-2] ** 0.5
        return (mismatch < _LARGEST_MISMATCH) & (imbalance < allowed)


@eqx.filter_jit
def _gaps(machine: AnyMachine, data: Rows, key: Array) -> tuple[Array, Array]:
    samples = sample(machine, _SAMPLES, key=key, steps=_SWEEPS)[:, : machine.n_visible]
    gaps = _moments(samples) - _moments(data)
    mismatch = jnp.sqrt(jnp.square(gaps).sum() / (gaps.size - len(gaps)))
    landmarks = _far_apart(data, max(_REGIONS))
    imbalance = jnp.abs(_angles(samples, landmarks) - _angles(data, landmarks)).max()
    diverged = jnp.isnan(machine.scale)
    return jnp.where(diverged, jnp.nan, mismatch), jnp.where(diverged, jnp.nan, imbalance)


def _moments(rows: Rows) -> Float[Array, "visible+1 visible+1"]:
    padded = jnp.pad(rows, ((0, 0), (0, 1)), constant_values=1).astype(float)
    return matmul(padded.T, padded) / len(rows)


def _far_apart(data: Rows, count: int) -> Rows:
    """Each is the row furthest from those before it, so a rare mode gets one too."""

    def pick(nearness: Array, _: None) -> tuple[Array, Array]:
        row = data[nearness.argmin()]
        return jnp.maximum(nearness, matmul(data, row, bound=len(row))), row

    nowhere = jnp.full_like(data[:, 0], -data.shape[1], jnp.int32)
    return lax.scan(pick, nowhere, length=count)[1]


def _angles(rows: Rows, landmarks: Rows) -> Float[Array, "regions"]:
    """On this scale a fraction's standard error is the same near 0 as near a half."""
    nearness = matmul(rows, landmarks.T, bound=rows.shape[1])
    counts = [jnp.bincount(nearness[:, :size].argmax(1), length=size) for size in _REGIONS]
    return jnp.arcsin(jnp.sqrt(jnp.concatenate(counts).astype(float) / len(rows)).clip(max=1))
