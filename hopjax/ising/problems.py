"""QUBO, Ising and Max-Cut problems, and the conversions between them, in float64 on the host.

A conversion only adds, halves and doubles, so it is exact for integers below 2**50.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from jaxtyping import ArrayLike, Float

from hopjax.core.inputs.checks import as_numbers, is_concrete, require
from hopjax.core.inputs.spins import as_spins, require_units
from hopjax.core.networks.dense import DenseNetwork
from hopjax.core.networks.pairwise import PairwiseNetwork
from hopjax.core.networks.sparse import SparseNetwork

Matrix = Any  # a SciPy sparse array once stored; a NumPy array may be given

_ROUNDING = 1e-6  # of the largest weight, by which float32 may miss a mirror entry
_LARGEST_DENSE = 4000  # units
_DENSE_FROM = 1 / 48  # the fraction of all pairs from which adding a column beats walking the edges


@dataclass(frozen=True, eq=False, init=False)
class Ising:
    """Minimise −½ Σ w_ij s_i s_j − Σ b_i s_i + offset over spins s = ±1.

    The weights are stored symmetric, with their diagonal moved into the offset.

    Args:
        weights: W, as a NumPy or SciPy sparse matrix. The J of dimod is −W.
        bias: b, as one number or one for each spin. The h of dimod is −b.
    """

    weights: Matrix
    bias: Float[np.ndarray, "units"]
    offset: float

    def __init__(self, weights: Matrix, bias: ArrayLike = 0, offset: float = 0) -> None:
        matrix, field = _as_sparse("weights", weights), _as_finite("bias", bias)
        n_units = matrix.shape[0]
        require(field.shape in ((), (n_units,)), f"Give one bias, or one for each of {n_units}.")
        constant = float(_as_finite("offset", offset) - matrix.diagonal().sum() / 2)
        _store(self, weights=_off_diagonal((matrix + matrix.T) / 2), offset=constant)
        _store(self, bias=field + np.zeros(n_units))

    def energy(self, spins: ArrayLike) -> Any:
        """The energy of each state, with the offset."""
        states = _as_spins(spins, self.weights)
        return -_quadratic(self.weights, states) / 2 - states @ self.bias + self.offset

    def to_ising(self) -> "Ising":
        return self

    def to_qubo(self) -> "Qubo":
        """The problem with the same values at bits x = (s + 1) / 2."""
        from scipy import sparse

        linear = sparse.diags_array(2 * (self.weights.sum(1) - self.bias))
        offset = self.offset - self.weights.sum() / 2 + self.bias.sum()
        return Qubo(linear - 4 * sparse.triu(self.weights), offset)

    def to_graph(self) -> tuple["Graph", float]:
        """A graph with one more node, the last, and the constant c in energy = c − cut.

        A spin is +1 where its node is on the side of that last node.
        """
        from scipy import sparse

        edges = sparse.block_array([[self.weights, self.bias[:, None]], [self.bias[None], None]])
        return Graph(-2 * edges), float(self.offset - edges.sum() / 2)

    def network(self) -> PairwiseNetwork:
        """A network whose `hj.energy`, plus `offset`, is this energy up to float32 rounding."""
        values, n_units = self.weights.data, len(self.bias)
        # The scale is a power of two, so quarters become integers and nothing else changes.
        largest = np.abs(values).max(initial=0)
        scale = next((2.0**-bits for bits in range(4) if not (values * 2**bits % 1).any()), None)
        if scale is None or abs(self.weights).sum(1).max() / scale >= 2**24:
            scale, dtype = 2.0 ** np.frexp(largest)[1], np.dtype(float)
        else:
            dtype = np.min_scalar_type(-int(largest / scale) - 1)
        weights = (self.weights / scale).astype(dtype)
        bias = self.bias if np.abs(self.bias).max() < 2**24 else self.bias.astype(np.float32)
        if n_units <= _LARGEST_DENSE and len(values) >= _DENSE_FROM * n_units**2:
            return DenseNetwork(weights.toarray(), bias, scale)
        return SparseNetwork.from_matrix(weights, bias, scale)


@dataclass(frozen=True, eq=False, init=False)
class Qubo:
    """Minimise xᵀ Q x + offset over bits x = 0 or 1. Q may be triangular, symmetric or neither.

    Args:
        matrix: Q, as a NumPy or SciPy sparse matrix. Its diagonal holds the linear terms.
        offset: a constant that is added to every value.
    """

    matrix: Matrix
    offset: float

    def __init__(self, matrix: Matrix, offset: float = 0) -> None:
        _store(
            self, matrix=_as_sparse("matrix", matrix), offset=float(_as_finite("offset", offset))
        )

    def value(self, bits: ArrayLike) -> Any:
        """The value of each state, with the offset."""
        return _quadratic(self.matrix, (_as_spins(bits, self.matrix) + 1) / 2) + self.offset

    def to_ising(self) -> Ising:
        """The problem with the same values at spins s = 2x − 1."""
        bias = -(self.matrix.sum(0) + self.matrix.sum(1)) / 4
        return Ising(-self.matrix / 2, bias, self.offset + self.matrix.sum() / 4)


@dataclass(frozen=True, eq=False, init=False)
class Graph:
    """Maximise the total weight of the edges between two sides. Weights may be negative.

    `weights` is a symmetric matrix, or one triangle of it. Loops are never cut, and are dropped.
    `nodes` has a number or a name for each row, as a file called them; by default 0, 1, 2, …
    """

    weights: Matrix
    nodes: np.ndarray

    def __init__(self, weights: Matrix, nodes: Any = None) -> None:
        matrix = _off_diagonal(_as_sparse("weights", weights))
        if not matrix.multiply(matrix.T != 0).count_nonzero():  # each edge is given once
            matrix = matrix + matrix.T
        gaps = np.abs((matrix - matrix.T).data)
        require(
            gaps <= _ROUNDING * np.abs(matrix.data).max(initial=0),
            "weights gives an edge two different weights. Give a symmetric or triangular matrix. "
            "For a list of edges, give a dict such as {(0, 1): 5}.",
        )
        labels = np.arange(matrix.shape[0]) if nodes is None else np.asarray(nodes)
        require(
            labels.shape == matrix.shape[:1], f"Give a label for each of {matrix.shape[0]} nodes."
        )
        _store(self, weights=(matrix + matrix.T) / 2 if gaps.size else matrix, nodes=labels)

    @property
    def n_nodes(self) -> int:
        return self.weights.shape[0]

    @property
    def n_edges(self) -> int:
        return self.weights.nnz // 2

    def cut(self, sides: ArrayLike) -> Any:
        """The weight that each choice of sides cuts."""
        return (self.weights.sum() - _quadratic(self.weights, _as_spins(sides, self.weights))) / 4

    def to_ising(self) -> Ising:
        """The problem whose energy is minus the cut."""
        return Ising(-self.weights / 2, 0, -self.weights.sum() / 4)


def _store(problem: Any, **values: Any) -> None:
    problem.__dict__.update(values)


def _as_finite(name: str, values: Any) -> np.ndarray:
    numbers = as_numbers(name, values)
    require(is_concrete(numbers), "Problems live on the host. Under jit, use hj.ising.anneal.")
    require(np.isfinite(numbers), f"{name} holds NaN or infinity. Give finite numbers.")
    return numbers.astype(float)


def _as_sparse(name: str, values: Matrix) -> Matrix:
    from scipy import sparse  # slow to import, and only needed here

    given = values if sparse.issparse(values) else _as_finite(name, values)
    square = given.ndim == 2 and given.shape[0] == given.shape[1] > 0
    require(square, f"{name} must be a square matrix, not shape {given.shape}.")
    matrix = sparse.csr_array(given.astype(float))
    _as_finite(name, matrix.data)
    return matrix


def _off_diagonal(matrix: Matrix) -> Matrix:
    from scipy import sparse

    return sparse.csr_array(matrix - sparse.diags_array(matrix.diagonal()))


def _as_spins(values: ArrayLike, matrix: Matrix) -> Float[np.ndarray, "*batch units"]:
    spins = np.asarray(as_spins(values), float)
    require_units("states", spins.shape, matrix.shape[0])
    return spins


def _quadratic(matrix: Matrix, states: Float[np.ndarray, "*batch units"]) -> Any:
    products = states.reshape(-1, states.shape[-1]) @ matrix
    return np.vecdot(products.reshape(states.shape), states)
