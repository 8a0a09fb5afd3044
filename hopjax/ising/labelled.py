"""Problems in the forms of other libraries, whose variables have labels."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from hopjax.core.inputs.checks import as_numbers, require
from hopjax.ising.problems import Graph, Ising, Matrix, Qubo

Problem = Ising | Qubo | Graph
_ROUNDING = 2.0**-48


class Labelled(NamedTuple):
    """A problem, with a label for each variable."""

    problem: Problem
    labels: Sequence[Hashable]


def as_problem(given: Any) -> Labelled:
    """A dict is a QUBO, as in dimod, and a networkx graph asks for its largest cut."""
    if isinstance(given, Graph) or _is_from(given, "networkx"):
        return as_graph(given)
    if isinstance(given, Ising | Qubo):
        return Labelled(
            given, range((given.matrix if isinstance(given, Qubo) else given.weights).shape[0])
        )
    if isinstance(given, Mapping):
        matrix, labels = _from_pairs(given.items())
        return Labelled(Qubo(matrix), labels)
    if not _is_quadratic_model(given):
        raise TypeError(
            "Say what the matrix is: hj.ising.Qubo(matrix), Ising(…) or Graph(…). Or give a "
            "dimod.BinaryQuadraticModel, a dict of a QUBO's terms, or a networkx graph."
        )
    from scipy import sparse  # slow to import, and only needed here

    labels = _in_order(given.variables)
    linear, (rows, columns, biases), offset = given.to_numpy_vectors(labels)
    pairs = _matrix(biases, rows, columns, len(labels))
    if given.vartype.name == "BINARY":
        return Labelled(
            Qubo(pairs + sparse.diags_array(linear, dtype=float), float(offset)), labels
        )
    return Labelled(Ising(-2 * pairs, -linear.astype(float), float(offset)), labels)


def as_graph(given: Any) -> Labelled:
    """A dict gives the weight of each edge, and so do the couplings of a dimod model of spins."""
    if _is_from(given, "networkx"):
        if not hasattr(given, "is_directed"):
            raise TypeError(f"Give the networkx graph itself, not its {type(given).__name__}.")
        require(
            not given.is_directed(), "Cuts here are of undirected graphs. Use .to_undirected()."
        )
        edges = given.edges(data="weight", default=1)
        matrix, labels = _from_pairs((((a, b), weight) for a, b, weight in edges), given.nodes)
        return Labelled(Graph(matrix + matrix.T), labels)
    if _is_quadratic_model(given):
        model = given.change_vartype("SPIN", inplace=False)
        residue = _ROUNDING * sum(map(abs, model.quadratic.values()))  # of converting from bits
        require(
            all(abs(bias) <= residue for bias in model.linear.values()),
            "This model has linear terms, which a cut cannot have. Use hj.ising.solve.",
        )
        matrix, labels = _from_pairs(model.quadratic.items(), model.variables)
        return Labelled(Graph(matrix), labels)
    if isinstance(given, Mapping):
        matrix, labels = _from_pairs(given.items())
        both_ways = matrix.T.multiply(matrix != 0)
        require(
            (both_ways != matrix.multiply(matrix.T != 0)).nnz == 0,
            "An edge is listed both ways, with two different weights. List it once.",
        )
        return Labelled(Graph(matrix + matrix.T - both_ways), labels)
    graph = given if isinstance(given, Graph) else Graph(given)
    return Labelled(graph, graph.nodes.tolist())


def places_of(variables: Iterable[Hashable], labels: Sequence[Hashable]) -> list[int]:
    """The number of each of these variables."""
    numbers = {label: number for number, label in enumerate(labels)}
    try:
        return [numbers[variable] for variable in variables]
    except KeyError as error:
        raise ValueError(f"The problem has no variable {error}.") from None


def _is_from(value: Any, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def _is_quadratic_model(value: Any) -> bool:
    return (
        _is_from(value, "dimod")
        and hasattr(value, "change_vartype")
        and hasattr(value, "to_numpy_vectors")
    )


def _from_pairs(
    terms: Iterable[tuple[Any, Any]], known: Iterable[Hashable] = ()
) -> tuple[Matrix, list[Hashable]]:
    pairs: list[Hashable] = []
    values = []
    for pair, value in terms:
        if not (isinstance(pair, tuple) and len(pair) == 2):
            raise ValueError(
                f"Each key must be a pair of labels, such as ('a', 'b'), not {pair!r}."
            )
        pairs += pair
        values.append(value)
    labels = _in_order([*known, *pairs])
    rows, columns = np.fromiter(places_of(pairs, labels), int).reshape(-1, 2).T
    return _matrix(as_numbers("The weights", values), rows, columns, len(labels)), labels


def _in_order(labels: Iterable[Hashable]) -> list[Any]:
    """Integers by size, so that arrays line up with them; any others as they first appear."""
    distinct: list[Any] = list(dict.fromkeys(labels))
    return sorted(distinct) if are_numbered(distinct) else distinct


def are_numbered(labels: Iterable[Hashable]) -> bool:
    """Whether all labels are integers."""
    return all(isinstance(label, Integral) for label in labels)


def _matrix(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, size: int) -> Matrix:
    from scipy import sparse

    require(size > 0, "The problem has no variables. Give at least one.")
    return sparse.csr_array((values.astype(float), (rows, columns)), (size, size))
