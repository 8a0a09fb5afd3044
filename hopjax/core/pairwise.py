"""Networks whose field is `scale` × (weights @ state) + `bias`."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int8, Num

from hopjax.core.arithmetic import FLOAT32_EXACT, is_whole, matmul
from hopjax.core.checks import (
    as_numbers,
    as_scalar,
    is_concrete,
    on_device,
    require,
    require_memory,
)
from hopjax.core.closures import opaque
from hopjax.core.network import Network
from hopjax.core.spins import are_spins

# Float weights count as symmetric up to this share of the largest: inverses leave such errors.
SYMMETRY_TOLERANCE = 1e-5


class PairwiseNetwork(Network):
    """The scale is kept apart from the weights, so whole-number weights give exact ties.

    Traced input that would have raised leaves NaN in `scale`, which makes every cue invalid.
    """

    if TYPE_CHECKING:  # a subclass gives these two as fields or as properties

        @property
        def bias(self) -> Float[Array, "units"]: ...

        @property
        def scale(self) -> Float[Array, ""]: ...

    @abstractmethod
    def raw_fields(self, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        """weights @ state, before the scale and the bias."""

    def raw_matrix(self) -> Num[Array, "target source"]:
        """The weights before the scale."""
        return self.raw_fields(jnp.eye(self.n_units, dtype=jnp.int8)).T

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        """weights @ outputs for units that take any real value, before the scale and the bias."""
        self._require_room_for_matrix()
        return matmul(outputs, self.raw_matrix().T)

    @abstractmethod
    def is_symmetric(self) -> Any:
        """Whether w_ij = w_ji throughout; concrete if the weights are."""

    @property
    def n_units(self) -> int:
        return self.bias.shape[-1]

    def as_states(self, values: ArrayLike, name: str = "states") -> Int8[Array, "*batch units"]:
        require(self.scale.ndim == 0, "This is a stack of networks. Use it under jax.vmap.")
        return super().as_states(values, name)

    def matrix(self) -> Float[Array, "target source"]:
        """The explicit weights, scale included. Entry [i, j] acts from unit j on unit i."""
        self._require_room_for_matrix()
        return _matrix(self)

    def _require_room_for_matrix(self) -> None:
        require_memory(
            3 * self.scale.dtype.itemsize * self.n_units**2,
            f"A matrix of {self.n_units:,} × {self.n_units:,} weights",
            "Use network.fields(states), which needs no matrix.",
        )

    def fields(self, states: ArrayLike) -> Float[Array, "*batch units"]:
        return _fields(self, self.as_states(states))

    def energy(self, states: Num[Array, "*batch units"]) -> Float[Array, "*batch"]:
        return _energy(self, states, self.has_energy())

    def has_energy(self) -> Any:
        """Raises for asymmetric weights, or if they are traced, says whether they are symmetric."""
        symmetric = self.is_symmetric()
        require(
            symmetric,
            "These weights are not symmetric, so the network has no energy. "
            "If they were meant to be, use (weights + weights.T) / 2.",
        )
        return symmetric

    def accepts(self, states: Num[Array, "*batch units"]) -> Bool[Array, "*batch"]:
        return are_spins(states) & (self.scale > 0)

    def raw_scale(self) -> Float[Array, ""]:
        return self.scale

    def raw_ties(self) -> tuple[Num[Array, "units"], Num[Array, "units"]]:
        level = -self.bias.astype(self.scale.dtype) / self.scale
        # A bias of 0.07 at scale 0.01 stands for 7, though the division gives 7.0000005.
        nearest, rounding = jnp.round(level), 2 * jnp.finfo(level.dtype).eps * jnp.abs(level)
        snaps = (jnp.abs(level - nearest) <= rounding) & (self.scale != 1)
        level = jnp.where(snaps, nearest, level)
        return level, level


class KeepsPatterns(eqx.Module):
    """For a network that keeps its `patterns`, and so can say whether it holds them."""

    @property
    def stable(self: Any) -> Bool[Array, "patterns"]:
        """Whether each pattern is a fixed point of the network's own dynamics."""
        from hopjax.core.driver import recall  # which needs this module

        return recall(self, self.patterns, key=jax.random.key(0), max_steps=0).converged


def require_fields_fit(patterns: Int8[Array, "patterns units"]) -> None:
    """Refuse so many patterns that a sum over all their entries could overflow."""
    require(
        patterns.size < 2**31 - 1,
        f"{len(patterns):,} patterns of {patterns.shape[1]:,} units could overflow a 32-bit field. "
        "Keep patterns × units below 2**31.",
    )


@eqx.filter_jit
def _matrix(network: PairwiseNetwork) -> Array:
    return network.scale * opaque(network).raw_matrix().astype(network.scale.dtype)


@eqx.filter_jit
def _fields(network: PairwiseNetwork, states: Array) -> Array:
    network, real = opaque(network), network.scale.dtype
    bias = jnp.broadcast_to(network.bias.astype(real), states.shape)
    fields = network.scale * network.raw_fields(states).astype(real) + bias
    return jnp.where(network.accepts(states)[..., None], fields, jnp.nan)


@eqx.filter_jit
def _energy(network: PairwiseNetwork, states: Array, symmetric: Any) -> Array:
    network = opaque(network)

    def signed_sum(values: Array) -> Array:
        # jax 0.10.2 on a CPU can get a sum of products wrong; it leaves a selection alone.
        values = jnp.broadcast_to(values.astype(network.scale.dtype), states.shape)
        return jnp.where(states > 0, values, -values).sum(-1)

    energy = -network.scale * signed_sum(network.raw_fields(states)) / 2 - signed_sum(network.bias)
    return jnp.where(network.accepts(states) & symmetric, energy, jnp.nan)


def as_scale(scale: ArrayLike, valid: Any = True) -> Float[Array, ""]:
    """A positive scale, or NaN where traced input was not `valid`."""
    checked = as_scalar("scale", scale, low=1e-30)
    return checked if is_concrete(valid) else jnp.where(valid, checked, jnp.nan)


def as_bias(
    bias: ArrayLike | None, n_units: int, name: str = "bias"
) -> tuple[Float[Array, "units"], Any]:
    """One bias for each unit, and whether all are finite."""
    values = as_numbers(name, 0.0 if bias is None else bias)
    require(
        values.shape in ((), (n_units,)),
        f"{name} has shape {values.shape}. Give one number, or one for each of {n_units} units.",
    )
    xp = np if is_concrete(values) else jnp
    real = xp.broadcast_to(values, (n_units,)).astype(jax.dtypes.canonicalize_dtype(float))
    finite = xp.isfinite(real).all()
    require(finite, f"{name} holds NaN or infinity. Give finite numbers.")
    if is_concrete(values):
        require(
            (real == values) | (values % 1 != 0) | (np.abs(values) > 2**31),
            f"{name} holds whole numbers past 2**24, which float32 would round. "
            'Turn on 64-bit numbers: jax.config.update("jax_enable_x64", True).',
        )
    return on_device(real), finite


def as_weights(weights: Any, reach: Any) -> tuple[Array, Any]:
    """Weights in a dtype in which their sums are safe, and whether there is such a dtype.

    `reach` is the largest Σ|w| into one unit. Whole numbers that float32 would round become
    integers, whatever dtype they came in.
    """
    finite = reach < np.finfo(jax.dtypes.canonicalize_dtype(float)).max / 4
    require(finite, "weights holds NaN or infinity, or sums to infinity. Give finite numbers.")
    widest = jax.dtypes.canonicalize_dtype(np.int64)
    limit = np.iinfo(widest).max // 2
    large = is_concrete(reach) and FLOAT32_EXACT <= reach < limit
    if not (is_whole(weights) or (large and np.all(weights % 1 == 0))):
        return on_device(weights, np.float32 if weights.dtype.itemsize < 4 else None), finite
    fits = reach < limit
    require(
        fits,
        f"Whole-number weights into one unit sum to more than {limit:,}, and would overflow. "
        'Give them as floats, or call jax.config.update("jax_enable_x64", True).',
    )
    narrow = weights.dtype in (np.int8, np.int16) and 2**15 * weights.shape[-1] < 2**31
    return on_device(weights, None if narrow else widest), fits


def sizes(weights: Any) -> Any:
    """|weights| as floats, since abs wraps at the lowest integer."""
    return abs(weights.astype(np.float64 if weights.dtype == np.float64 else np.float32))


def is_negligible(differences: Array, weights: Array) -> Bool[Array, ""]:
    """Whether differences between weights are zero, or for floats no more than rounding."""
    if is_whole(weights):
        return jnp.all(differences == 0)
    return jnp.all(jnp.abs(differences) <= SYMMETRY_TOLERANCE * jnp.abs(weights).max(initial=0))
