"""Networks whose field is `scale` × (weights @ state) + `bias`."""

from abc import abstractmethod
from typing import TYPE_CHECKING, Any

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Num

from hopjax.core.backend.arithmetic import matmul, signed_sums
from hopjax.core.backend.mesh import for_sharded_states
from hopjax.core.backend.pytrees import opaque
from hopjax.core.dynamics import Dynamics
from hopjax.core.engine.choice import stands_in
from hopjax.core.engine.couplings import Couplings
from hopjax.core.engine.pairwise_couplings import Columns
from hopjax.core.engine.raw_fields import as_taken_by, has_raw_fields, raw_fields, shifted
from hopjax.core.inputs.checks import require
from hopjax.core.inputs.memory import require_memory
from hopjax.core.inputs.spins import are_spins
from hopjax.core.inputs.weights import is_symmetric_matrix
from hopjax.core.network import Network
from hopjax.core.registry import CLASSES
from hopjax.core.updates import Asynchronous

_LARGEST_DEFAULT_MATRIX = 4096  # units


class PairwiseNetwork(Network):
    """h = scale × W s + bias. A subclass gives `raw_fields`, and the arrays `bias` and `scale`.

    It then has an energy, a matrix, exact ties if W is of integers, and fast asynchronous updates.
    It can be added to others and multiplied by numbers, and be the weights of a graded network.
    Traced input that would have raised leaves NaN in `scale`, which makes every cue invalid.
    """

    __array_ufunc__ = None  # so that a NumPy number times a network is a network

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
        return raw_fields(self, jnp.eye(self.n_units, dtype=jnp.int8)).T

    def graded_fields(self, outputs: Float[Array, "*batch units"]) -> Float[Array, "*batch units"]:
        """weights @ outputs for units that take any real value, before the scale and the bias."""
        self._require_room_for_matrix()
        return matmul(outputs, self.raw_matrix().T)

    def is_symmetric(self) -> Any:
        """Whether w_ij = w_ji throughout; concrete if the weights are."""
        self._require_room_for_matrix()
        return is_symmetric_matrix(self.raw_matrix())

    def couplings(self, n_cues: int) -> Couplings | None:
        """The fast path of asynchronous updates: by default the matrix, if it is small."""
        return Columns(self.raw_matrix().T) if self.n_units <= _LARGEST_DEFAULT_MATRIX else None

    def default_dynamics(self) -> Dynamics:
        return Asynchronous()

    @property
    def n_units(self) -> int:
        return self.bias.shape[-1]

    @property
    def is_stack(self) -> bool:
        return self.scale.ndim > 0

    def matrix(self) -> Float[Array, "target source"]:
        """The explicit weights, scale included. Entry [i, j] acts from unit j on unit i."""
        require_pairwise(self)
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

    def raw_energy(self, pairs: Array, biases: Array) -> Float[Array, "*batch"]:
        """The energy from Σ s × raw field and Σ s × bias."""
        return -self.scale * pairs / 2 - biases

    def has_energy(self) -> Any:
        """Raises for asymmetric weights, or if they are traced, says whether they are symmetric."""
        symmetric = self.is_symmetric()
        require(
            symmetric,
            "These weights are not symmetric, so the network has no energy. "
            "If they were meant to be, use (weights + weights.T) / 2.",
        )
        return symmetric

    def self_couplings(self) -> Float[Array, "units"] | float:
        """The diagonal of the weights, where the network may have one."""
        return 0.0

    def accepts(self, states: Num[Array, "*batch units"]) -> Bool[Array, "*batch"]:
        return are_spins(states) & (self.scale > 0)

    def raw_scale(self) -> Float[Array, ""]:
        """The change of field for each unit of raw field."""
        return self.scale

    def raw_ties(self) -> tuple[Num[Array, "units"], Num[Array, "units"]]:
        """The lowest and highest raw field that stand for a field of zero."""
        level = shifted(0.0, self.bias.astype(self.scale.dtype), self.scale)
        return level, level

    def raw_rounding(self) -> Float[Array, "units"] | float:
        """How far rounding may leave each unit's raw field from its true value."""
        return 0.0

    def __add__(self, other: Any) -> "PairwiseNetwork":
        return _sum([self, other], [1, 1])

    def __radd__(self, other: Any) -> "PairwiseNetwork":
        is_start_of_sum = isinstance(other, int) and other == 0
        return self if is_start_of_sum else _sum([other, self], [1, 1])

    def __sub__(self, other: Any) -> "PairwiseNetwork":
        return _sum([self, other], [1, -1])

    def __mul__(self, coefficient: ArrayLike) -> "PairwiseNetwork":
        return _sum([self], [coefficient])

    __rmul__ = __mul__

    def __neg__(self) -> "PairwiseNetwork":
        return self * -1

    def __truediv__(self, divisor: ArrayLike) -> "PairwiseNetwork":
        return self * (1 / divisor)


def _sum(terms: list[Any], coefficients: list[Any]) -> PairwiseNetwork:
    return CLASSES["sum"](terms, coefficients)  # by name, since that class builds on this one


def require_pairwise(network: Any) -> None:
    """Refuse a network whose weights do not say what its fields are."""
    name = type(network).__name__
    if not isinstance(network, PairwiseNetwork):
        raise TypeError(
            f"Expected a pairwise network, not {name}. For an external field, pass input= to run."
        )
    if not (has_raw_fields(network) and stands_in(network, "raw_matrix", "raw_fields")):
        raise TypeError(
            f"{name} overrides the fields of its weights, so they no longer describe it. If its "
            "fields are still linear, override raw_fields and raw_matrix together."
        )


@eqx.filter_jit
def _matrix(network: PairwiseNetwork) -> Array:
    return network.scale * opaque(network).raw_matrix().astype(network.scale.dtype)


@eqx.filter_jit
@for_sharded_states
def _fields(network: PairwiseNetwork, states: Array) -> Array:
    network, real = opaque(network), network.scale.dtype
    bias = jnp.broadcast_to(network.bias.astype(real), states.shape)
    fields = network.scale * network.raw_fields(as_taken_by(network, states)).astype(real) + bias
    return jnp.where(network.accepts(states)[..., None], fields, jnp.nan)


@eqx.filter_jit
@for_sharded_states
def _energy(network: PairwiseNetwork, states: Array, symmetric: Any) -> Array:
    network = opaque(network)

    real, is_up = network.scale.dtype, states > 0
    pairs = signed_sums(network.raw_fields(states).astype(real), is_up)
    energy = network.raw_energy(pairs, signed_sums(network.bias.astype(real), is_up))
    return jnp.where(network.accepts(states) & symmetric, energy, jnp.nan)
