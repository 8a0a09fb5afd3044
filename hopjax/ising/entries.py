"""Rows of `i j value` under a line that announces them, as graph and QUBO formats have."""

import numpy as np
from jaxtyping import Float, Int

from hopjax.core.inputs.checks import require
from hopjax.files.edges import Labels, first_listings
from hopjax.files.table import Table
from hopjax.ising.problems import Graph, Matrix

Ends = Int[np.ndarray, "entries 2"]
Values = Float[np.ndarray, "entries"]

MOST_NODES = 1_000_000


def require_nodes(n_nodes: int) -> None:
    """Refuse too many nodes or variables, before any matrix is made."""
    require(0 < n_nodes <= MOST_NODES, f"It has {n_nodes:,} nodes. Use 1 to {MOST_NODES:,}.")


def require_count(announced: int, listed: int, what: str, cure: str = "") -> None:
    """Refuse a file that has lost or gained rows."""
    message = f"It announces {announced:,} {what} but lists {listed:,}. Is it cut off? {cure}"
    require(announced == listed, message.strip())


def read_entries(
    table: Table | None, n_nodes: int, first_node: int, first_column: int = 0
) -> tuple[Ends, Values]:
    """The two indices of each row, counted from 0, and its value, which is 1 if none has any."""
    if table is None or len(table) == 0:
        return np.empty((0, 2), np.int64), np.empty(0)
    columns = table.columns[first_column:]
    require(len(columns) > 1, f"line {table.line_numbers[0]} needs two nodes.")
    for column in columns[3:4]:
        table.refuse(table.filled[:, column].argmax(), column, "Give two nodes and a weight.")
    for row in np.flatnonzero(~table.filled[:, columns].all(1))[:1]:
        wanted = "two nodes and a weight" if len(columns) == 3 else "two nodes"
        raise ValueError(f"line {table.line_numbers[row]}, needs {wanted}. Is it cut off?")
    ends = table.numbers[:, columns[:2]] - first_node
    is_node = (ends >= 0) & (ends < n_nodes) & (ends == np.floor(ends))
    for row, end in np.argwhere(~is_node)[:1]:
        last_node = first_node + n_nodes - 1
        table.refuse(row, columns[end], f"Nodes must be numbered from {first_node} to {last_node}.")
    values = table.finite(columns[2:])[:, 0] if len(columns) == 3 else np.ones(len(table))
    return ends.astype(np.int64), values


def upper_triangle(ends: Ends, values: Values, labels: Labels, repeats_add: bool) -> Matrix:
    """The entries with i ≤ j. One that comes again, either way round, is added or must agree."""
    from scipy import sparse  # slow to import, and only needed here

    ends = np.column_stack([np.minimum(*ends.T), np.maximum(*ends.T)])
    if not repeats_add:
        rows = first_listings(ends, values, labels)
        ends, values = ends[rows], values[rows]
    return sparse.csr_array((values, tuple(ends.T)), shape=(len(labels), len(labels)))


def as_graph(ends: Ends, weights: Values, labels: Labels, repeats_add: bool = False) -> Graph:
    """The undirected graph of these edges."""
    return Graph(upper_triangle(ends, weights, labels, repeats_add), labels)
