"""A network given by its edges. Memory and time follow the number of edges."""

from typing import Any, ClassVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Num

from hopjax.core.backend.arithmetic import is_integer
from hopjax.core.backend.cpu import get, put
from hopjax.core.backend.segments import segment_starts, segment_sum, sparse_product
from hopjax.core.engine.couplings import Caches
from hopjax.core.engine.pairwise_couplings import Block, Flips, PairwiseCouplings
from hopjax.core.inputs.checks import (
    as_count,
    as_numbers,
    is_concrete,
    known_now,
    on_device,
    require,
)
from hopjax.core.inputs.weights import (
    as_bias,
    as_scale,
    as_weights,
    is_inexact,
    is_negligible,
    rounding,
    sizes,
)
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.registry import register


@register("sparse")
class SparseNetwork(PairwiseNetwork):
    """Edge e acts from unit `sources[e]` on unit `targets[e]` with weight `weights[e]`.

    Edges are directed: list both directions for a symmetric network. Repeated edges add up.
    They are kept in order of source.

    Args:
        targets, sources: unit numbers, from 0 to `n_units` − 1.
        bias: added to each unit's field, after the scale. One number, or one for each unit.
        scale: a factor on the weights, which is kept apart so that integers stay integers.
    """

    targets: Int[Array, "edges"]
    sources: Int[Array, "edges"]
    weights: Num[Array, "edges"]
    bias: Float[Array, "units"]
    scale: Float[Array, ""]

    def __init__(
        self,
        targets: ArrayLike,
        sources: ArrayLike,
        weights: ArrayLike,
        n_units: int,
        bias: ArrayLike | None = None,
        scale: ArrayLike = 1,
    ) -> None:
        n_units = as_count("n_units", n_units, minimum=1)
        heads, good_heads = _as_units("targets", targets, n_units)
        tails, good_tails = _as_units("sources", sources, n_units)
        values = as_numbers("weights", weights)
        require(
            values.ndim == 1 and heads.shape == tails.shape == values.shape,
            "targets, sources and weights must each hold one entry for each edge, "
            f"but have shapes {heads.shape}, {tails.shape} and {values.shape}.",
        )
        reach = _reaches(heads, values, n_units)
        order = _stable_order(tails) if is_concrete(tails) else jnp.argsort(tails, stable=True)
        heads, tails, values = (_taken(array, order) for array in (heads, tails, values))
        if is_integer(values) and values.dtype.itemsize < 4:
            values = values.astype(np.int32)  # repeated edges are summed in this dtype
        self.targets, self.sources = on_device(heads), on_device(tails)
        self.weights, good_weights = as_weights(values, reach)
        self.bias, good_bias = as_bias(bias, n_units)
        self.scale = as_scale(scale, good_heads & good_tails & good_weights & good_bias)

    @classmethod
    def from_matrix(
        cls, weights: Any, bias: ArrayLike | None = None, scale: ArrayLike = 1
    ) -> "SparseNetwork":
        """The non-zero entries of a SciPy sparse matrix or of a NumPy array."""
        from scipy.sparse import coo_array  # slow to import, and only needed here

        edges = coo_array(weights if hasattr(weights, "tocoo") else as_numbers("weights", weights))
        square = edges.ndim == 2 and edges.shape[0] == edges.shape[1]
        require(square, f"weights must be a square matrix, not shape {edges.shape}.")
        return cls(edges.row, edges.col, edges.data, edges.shape[0], bias, scale)

    def raw_fields(self, states: Num[Array, "*batch units"]) -> Num[Array, "*batch units"]:
        return self._spread(states, self.weights)

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        return self._spread(outputs, self.weights.astype(outputs.dtype))

    def _spread(self, states: Array, weights: Num[Array, "edges"]) -> Num[Array, "*batch units"]:
        """The fields that `states` would cause if the edges had these weights."""
        rows = states.reshape(-1, self.n_units)
        return sparse_product(self.targets, self.sources, weights, rows).reshape(states.shape)

    def raw_matrix(self) -> Num[Array, "target source"]:
        empty = jnp.zeros((self.n_units, self.n_units), self.weights.dtype)
        return empty.at[self.targets, self.sources].add(self.weights)

    def raw_rounding(self) -> Float[Array, "units"] | float:
        if is_integer(self.weights):
            return 0.0
        weights = lax.stop_gradient(self.weights)
        reach = segment_sum(jnp.abs(weights), self.targets, self.n_units)
        inexact = is_inexact(weights, reach[self.targets]).astype(jnp.int32)
        return rounding(reach, segment_sum(inexact, self.targets, self.n_units) > 0)

    def is_symmetric(self) -> Any:
        return known_now(_is_symmetric, self.targets, self.sources, self.weights)

    def self_couplings(self) -> Float[Array, "units"]:
        loops = jnp.where(self.targets == self.sources, self.weights, 0).astype(self.scale.dtype)
        return self.scale * segment_sum(loops, self.targets, self.n_units)

    def edges(self) -> tuple[Int[Array, "edges"], Int[Array, "edges"], Num[Array, "edges"]]:
        """The targets, sources and weights, for the fast path with replicas side by side."""
        return self.targets, self.sources, self.weights

    def couplings(self, n_cues: int) -> PairwiseCouplings:
        if self.weights.size == 0:  # the engine cannot index an empty array, so give it a zero
            unit, zero = np.zeros(1, np.int32), np.zeros(1, self.weights.dtype)
            return SparseNetwork(unit, unit, zero, self.n_units).couplings(n_cues)
        return _Edges(self, segment_starts(self.sources, self.n_units))


class _Edges(PairwiseCouplings):
    """The cache holds the fields, and a flip walks the edges out of its unit."""

    is_one_block: ClassVar[bool] = True  # a pass over all edges

    network: SparseNetwork
    starts: Int[Array, "units+1"]

    def flip(self, cache: Array, unit: Array, spin: Array, state: Array) -> Array:
        change = 2 * spin.astype(cache.dtype)

        def add(edge: Array, cache: Array) -> Array:
            target = get(self.network.targets, edge)
            return put(cache, target, get(cache, target) + change * get(self.network.weights, edge))

        return lax.fori_loop(get(self.starts, unit), get(self.starts, unit + 1), add, cache)

    def block(self, caches: Caches, units: Array, spins: Array) -> Block:
        network, turns = self.network, jnp.arange(len(units), dtype=jnp.int32)
        turn = jnp.full(network.n_units, len(units), jnp.int32).at[units].min(turns)
        forward = jnp.where(turn[network.sources] < turn[network.targets], network.weights, 0)
        fields = caches[:, units]

        def by_unit(flips: Flips) -> Int[Array, "cues units"]:
            return jnp.pad(flips, ((0, 0), (0, 1)))[:, turn]

        return Block(
            fields,
            lambda flips: fields + 2 * network._spread(by_unit(flips), forward)[:, units],
            lambda flips: caches + 2 * network.raw_fields(by_unit(flips)),
        )


def _reaches(targets: Any, weights: Any, n_units: int) -> Any:
    """Σ|w| into each unit; or for integers, a bound on it that is quicker to find and will do."""
    if not is_concrete((targets, weights)):
        return jnp.bincount(targets, sizes(weights), length=n_units)
    if is_integer(weights):
        largest = max(-int(weights.min(initial=0)), int(weights.max(initial=0)))
        if (bound := largest * len(weights)) < 2**29:
            return np.array([bound], float)
    return np.bincount(targets, sizes(weights), n_units)


def _taken(array: Any, order: Any) -> Any:
    """Edges stay concrete where only their weights are traced, so that they can be coloured."""
    return (array if is_concrete(order) else jnp.asarray(array))[order]


def _stable_order(units: Int[np.ndarray, "edges"]) -> Int[np.ndarray, "edges"] | slice:
    """`np.argsort(units, stable=True)`. NumPy sorts values ten times as fast."""
    if (units[:-1] <= units[1:]).all():
        return slice(None)
    return np.sort(units.astype(np.int64) << 32 | np.arange(len(units))) & 2**32 - 1


def _as_units(name: str, values: ArrayLike, n_units: int) -> tuple[Any, Any]:
    units = as_numbers(name, values)
    require(units.size == 0 or units.dtype.kind in "iu", f"{name} must be integers.")
    known = units.size == 0 or (units.min() >= 0) & (units.max() < n_units)
    require(known, f"{name} must be unit numbers from 0 to {n_units - 1}. Units count from 0.")
    return units.astype(np.int32, copy=False), known


@eqx.filter_jit
def _is_symmetric(targets: Array, sources: Array, weights: Array) -> Bool[Array, ""]:
    """Whether the edges between each pair of units cancel, one way against the other."""
    net = weights * jnp.sign(targets - sources).astype(weights.dtype)
    low, high = jnp.minimum(targets, sources), jnp.maximum(targets, sources)
    low, high, net = lax.sort((low, high, net), num_keys=2)
    new_pair = (low != jnp.roll(low, 1)) | (high != jnp.roll(high, 1))
    totals = jax.ops.segment_sum(net, jnp.cumsum(new_pair), len(net) + 1, indices_are_sorted=True)
    return is_negligible(totals, weights)
