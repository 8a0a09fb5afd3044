"""Other networks with long cycles, for comparison. All update synchronously by default."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Int8, Num

from hopjax.core.arithmetic import matmul
from hopjax.core.checks import as_count, as_one_key, as_scalar, is_concrete, require, require_memory
from hopjax.core.dense import DenseNetwork
from hopjax.core.network import Network
from hopjax.core.pairwise import PairwiseNetwork, as_bias, as_scale, require_fields_fit
from hopjax.core.saving import register
from hopjax.core.spin_dynamics import Synchronous
from hopjax.core.spins import are_spins, as_patterns


@register("synchronous dense")
class SynchronousNetwork(DenseNetwork):
    """A dense network whose default dynamics is synchronous."""

    def __init__(self, weights: ArrayLike, scale: ArrayLike = 1) -> None:
        super().__init__(weights, scale=scale)

    def default_dynamics(self) -> Synchronous:
        return Synchronous()


def random_asymmetric(key: Array, n_units: int, symmetry: ArrayLike = 0.0) -> SynchronousNetwork:
    """Normal weights of variance 1/N and a zero diagonal, with w_ij and w_ji so correlated.

    `symmetry` runs from −1 (antisymmetric) through 0 (independent) to 1 (symmetric).
    """
    n_units, eta = as_count("n_units", n_units, minimum=1), as_scalar("symmetry", symmetry, -1, 1)
    require_memory(20 * n_units**2, f"Weights among {n_units:,} units", "Use fewer units.")
    draws = jax.random.normal(as_one_key(key), (n_units, n_units), jnp.float32).astype(float)
    shared, opposed = jnp.triu(draws, 1), jnp.tril(draws, -1)
    even, odd = (jnp.sqrt(share / (2 * n_units)) for share in (1 + eta, 1 - eta))
    return SynchronousNetwork(even * (shared + shared.T) + odd * (opposed - opposed.T))


def single_orbit(n_units: int) -> SynchronousNetwork:
    """A network with one cycle through all 2ⁿ states, for up to 24 units (55 in 64-bit mode).

    Muscinelli, Gerstner and Brea showed that one exists; these weights are our own. Counting from
    1, w_ij is −1 for j < i, i − 3/2 for j = i, and 3(−1/2)^(j − i + 1) for j > i.
    """
    n_units, most = as_count("n_units", n_units, 1), 55 if jax.config.read("jax_enable_x64") else 24
    require(
        n_units <= most, f"Fields span 2**{n_units}, and would overflow. Use at most {most} units."
    )
    i, j = np.indices((n_units, n_units)) + 1
    weights = np.select([j < i, j == i], [-1.0, i - 1.5], 3 * (-0.5) ** (j - i + 1))
    return SynchronousNetwork((weights * 2**n_units).astype(np.int64), scale=2.0**-n_units)


@register("sequence")
class SequenceNetwork(PairwiseNetwork):
    """W = Σ x^(p+1) (x^p)ᵀ / N, kept as its patterns."""

    patterns: Int8[Array, "patterns units"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Int[Array, "*batch units"]:
        overlaps = matmul(states, self.patterns.T, bound=self.n_units)
        return matmul(jnp.roll(overlaps, 1, -1), self.patterns, bound=self.patterns.size)

    def is_symmetric(self) -> bool:
        return len(self.patterns) <= 2

    def default_dynamics(self) -> Synchronous:
        return Synchronous()


@register("polynomial sequence")
class PolynomialSequence(Network):
    """h = Σ x^(p+1) (m^p)^power, where m^p is the overlap with pattern p."""

    patterns: Int8[Array, "patterns units"]
    power: int = eqx.field(static=True)

    @property
    def n_units(self) -> int:
        return self.patterns.shape[-1]

    def fields(self, states: ArrayLike) -> Float[Array, "*batch units"]:
        overlaps = matmul(self.as_states(states), self.patterns.T, bound=self.n_units).astype(float)
        # Dividing by a power of two near the largest keeps the terms in range without rounding
        # them. The factor that undoes it has a floor, since a tiny field must still keep its sign.
        size = jnp.ldexp(1.0, jnp.frexp(jnp.abs(overlaps).max(-1, keepdims=True))[1])
        votes = jnp.roll(overlaps / size, 1, -1) ** self.power
        return matmul(votes, self.patterns) * jnp.maximum(
            (size / self.n_units) ** self.power, 1e-20
        )

    def accepts(self, states: Num[Array, "*batch units"]) -> Bool[Array, "*batch"]:
        return are_spins(states) & are_spins(self.patterns).all()

    def default_dynamics(self) -> Synchronous:
        return Synchronous()


def sequence(patterns: ArrayLike, power: int = 1) -> SequenceNetwork | PolynomialSequence:
    """A network that steps through the patterns in order, and from the last to the first.

    Power 1 is the Hebbian sequence rule. Higher ones, up to 12, are the polynomial form of Chaudhry
    et al. (2023). A unit's own state counts in the overlaps.
    """
    rows = as_patterns(patterns)
    require(
        as_count("power", power, minimum=1) <= 12,
        "power must be at most 12, past which float32 loses terms.",
    )
    if power > 1:
        return PolynomialSequence(rows, int(power))
    require_fields_fit(rows)
    scale = as_scale(1 / rows.shape[1], is_concrete(rows) or are_spins(rows).all())
    return SequenceNetwork(rows, as_bias(None, rows.shape[1])[0], scale)
