"""Networks kept as a few long vectors, with no N × N matrix: Hebb's rule among them."""

from abc import abstractmethod

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, Int8, Num, UInt32

from hopjax.core.backend.accelerators import computed_once
from hopjax.core.backend.arithmetic import is_integer, matmul, without_diagonal
from hopjax.core.backend.cpu import VECTOR
from hopjax.core.backend.pytrees import opaque
from hopjax.core.engine.choice import stands_in
from hopjax.core.engine.pairwise_couplings import Columns, Overlaps, PairwiseCouplings
from hopjax.core.inputs.checks import is_concrete
from hopjax.core.inputs.spins import are_spins, as_patterns
from hopjax.core.inputs.weights import as_bias, as_scale, require_fields_fit, rounding
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.stability import KeepsFirstPatterns
from hopjax.core.registry import register

_LARGEST_MATRIX = 12_000  # units; 288 MB in int16
_MOST_COUNTED = 3072  # patterns; their sum is unrolled, and more would be slow to compile


def is_worth_a_matrix(rank: int, n_units: int, n_cues: int) -> bool:
    """Overlaps cost `rank` for each visit, and a matrix N for each flip; about one visit in 16 is a
    flip. Building the matrix costs as much as N / 16 sweeps, and near capacity a cue takes many."""
    sweeps = n_cues * (64 if 8 * rank > n_units else 8)
    return n_units <= min(_LARGEST_MATRIX, 16 * rank, 16 * sweeps)


class LowRankNetwork(PairwiseNetwork):
    """Weights Fᵀ F with a zero diagonal. Integer factors must be −1, 0 or 1."""

    @abstractmethod
    def factors(self) -> Num[Array, "rank units"]:
        """F."""

    def diagonal(self) -> Num[Array, "units"]:
        """The diagonal of Fᵀ F, which the weights leave out."""
        return jnp.square(self.factors()).sum(0)

    def raw_rounding(self) -> Float[Array, "units"] | float:
        factors = lax.stop_gradient(self.factors())
        if is_integer(factors):
            return 0.0
        # Weights with eigenvalues near one give no larger field. Two products lead to it.
        return 2 * rounding(jnp.sqrt(self.n_units * lax.stop_gradient(self.diagonal())))

    def is_symmetric(self) -> bool:
        return True

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        factors = self.factors()
        total = matmul(matmul(states, factors.T, bound=self.n_units), factors, bound=factors.size)
        own = jnp.broadcast_to(self.diagonal().astype(total.dtype), total.shape)
        return total - own * states.astype(total.dtype)

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return self.raw_fields(outputs)

    def raw_matrix(self) -> Num[Array, "target source"]:
        factors = self.factors()
        return without_diagonal(matmul(factors.T, factors, bound=len(factors)))

    def couplings(self, n_cues: int) -> PairwiseCouplings:
        factors = self.factors()
        rank, n_units = factors.shape
        if is_worth_a_matrix(rank, n_units, n_cues) and stands_in(self, "raw_matrix", "diagonal"):
            matrix = self.raw_matrix()  # no weight exceeds the rank, so bytes alone may do
            return Columns(matrix.astype(jnp.int8) if is_integer(matrix) and rank < 128 else matrix)
        return Overlaps(jnp.pad(factors.T, ((0, 0), (0, -rank % VECTOR))), self.diagonal())


@register("hebbian")
class HebbianNetwork(LowRankNetwork, KeepsFirstPatterns):
    """w_ij = scale × Σ_p x_i^p x_j^p over the first `count` patterns. See `classic.hebbian`."""

    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(
        self,
        patterns: ArrayLike,
        scale: ArrayLike | None = None,
        count: ArrayLike | None = None,
        bias: ArrayLike | None = None,
    ) -> None:
        KeepsFirstPatterns.__init__(self, patterns, count)
        n_units = self.pattern_bytes.shape[1]
        require_fields_fit(self.pattern_bytes)
        valid = is_concrete(self.count) or self.count >= 0
        if not is_concrete(self.pattern_bytes):
            valid &= are_spins(self.factors()).all()
        self.bias, good_bias = as_bias(bias, n_units)
        self.scale = as_scale(1 / n_units if scale is None else scale, valid & good_bias)

    def factors(self) -> Int8[Array, "patterns units"]:
        return jnp.where(self.is_stored()[:, None], self.pattern_bytes, 0)

    def diagonal(self) -> Int[Array, "units"]:
        if not stands_in(self, "diagonal", "factors"):
            return super().diagonal().astype(jnp.int32 if is_integer(self.factors()) else float)
        return jnp.full(self.n_units, self.count)

    def raw_matrix(self) -> Int[Array, "target source"]:
        is_as_written = stands_in(self, "raw_matrix", "factors")
        if len(self.pattern_bytes) > _MOST_COUNTED or not is_as_written:
            return super().raw_matrix()
        words = opaque(self.words())

        def count() -> Int[Array, "target source"]:
            """Counting differing bits takes a fifth of a product's time."""
            differing = sum(
                lax.population_count(word[:, None] ^ word[None]).astype(jnp.int32) for word in words
            )
            return without_diagonal(self.count - 2 * differing).astype(jnp.int16)

        return computed_once(count)

    def words(self) -> UInt32[Array, "words units"]:
        """Each unit's stored patterns as bits, 32 to a word."""
        up = jnp.pad(self.factors() > 0, ((0, -len(self.pattern_bytes) % 32), (0, 0)))
        bits = up.reshape(-1, 32, self.n_units).astype(jnp.uint32)
        return (bits << lax.broadcasted_iota(jnp.uint32, bits.shape, 1)).sum(1, dtype=jnp.uint32)

    def add_patterns(self, patterns: ArrayLike) -> "HebbianNetwork":
        new = as_patterns(patterns, self.n_units)
        # Rows past `count` were never stored, so the new ones go in front of them.
        rows = jnp.concatenate([self.pattern_bytes, new])
        rows = lax.dynamic_update_slice_in_dim(rows, new, self.count, axis=0)
        count = self.count + len(new) if self.is_padded else None
        return HebbianNetwork(rows, self.scale, count, self.bias)
