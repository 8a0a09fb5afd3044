"""QUBOs from the files of qbsolv, the Biq Mac library and OR-Library."""

import re

import numpy as np

from hopjax.core.inputs.checks import as_choice, as_count, require
from hopjax.files.atomic import PathLike
from hopjax.files.layouts import naming, option
from hopjax.files.read_table import read_table
from hopjax.files.table import Table
from hopjax.files.text import read_text
from hopjax.ising.entries import read_entries, require_count, require_nodes, upper_triangle
from hopjax.ising.problems import Matrix, Qubo

LAYOUTS = "qbsolv", "biqmac", "or-library"

_PROGRAM_LINE = re.compile(
    r"^[ \t]*p\s+qubo\s+\S+\s+(\d+)\s+(\d+)\s+(\d+)", re.MULTILINE | re.IGNORECASE
)
_UNKNOWN = (
    "It must start with 'p qubo' (qbsolv), the numbers of variables and entries (Biq Mac), or the "
    "number of problems (OR-Library)."
)


def read_qubo(
    path: PathLike,
    *,
    layout: str | None = None,
    problem: int | None = None,
    decimal: str | None = None,
) -> Qubo:
    """The QUBO in a file, always as one to minimise.

    A qbsolv coupler counts once. The other two formats list one triangle of a symmetric matrix, so
    an entry off the diagonal counts twice. OR-Library maximises, so its values change sign.

    Args:
        path: a text file, which may be compressed.
        layout: "qbsolv", "biqmac" or "or-library". By default the first lines tell.
        problem: which one of an OR-Library file, counted from 1 as their names are.
        decimal: the decimal mark, "." or ",". The other then groups thousands.
    """
    if layout is not None:
        as_choice("layout", layout, LAYOUTS)
    text = read_text(path)
    with naming(path):
        program = _PROGRAM_LINE.search(text)
        table = read_table(text, decimal=decimal, comment=r"[cp#%]")
        if program and layout in (None, "qbsolv"):
            matrices = [_qbsolv(table, *map(int, program.groups()))]
        elif table is None or layout == "qbsolv" or len(table.sizes()) not in (1, 2):
            raise ValueError(_UNKNOWN)
        elif layout == "or-library" or (layout is None and _counts_problems(table)):
            matrices = _or_library(table)
        else:
            matrices = [_sparse(table) if len(table.sizes()) == 2 else _dense(table)]
        require(
            problem is not None or len(matrices) == 1,
            f"It holds {len(matrices)} problems. Choose one with {option('problem')}, counted "
            "from 1.",
        )
        number = 1 if problem is None else as_count("problem", problem)
        require(1 <= number <= len(matrices), f"problem must be from 1 to {len(matrices)}.")
        return Qubo(matrices[number - 1])


def _qbsolv(table: Table | None, n_variables: int, n_diagonal: int, n_couplers: int) -> Matrix:
    """`i j value` with variables counted from 0, where each value is a term of the sum."""
    require_nodes(n_variables)
    require_count(n_diagonal + n_couplers, len(table or []), "entries")
    _require_values(table)
    ends, values = read_entries(table, n_variables, first_node=0)
    return upper_triangle(ends, values, np.arange(n_variables), repeats_add=True)


def _sparse(table: Table) -> Matrix:
    """The numbers of variables and entries, then `i j value` for both q[i, j] and q[j, i]."""
    from scipy import sparse  # slow to import, and only needed here

    n_variables, n_entries = table.sizes()
    entries = table.rows(slice(1, None))
    require_nodes(n_variables)
    require_count(n_entries, len(entries), "entries")
    _require_values(entries)
    ends, values = read_entries(entries, n_variables, first_node=1)
    upper = upper_triangle(ends, values, np.arange(n_variables) + 1, repeats_add=False)
    return upper + sparse.triu(upper, 1).T


def _dense(table: Table) -> Matrix:
    """The number of variables, then the whole matrix."""
    (n_variables,) = table.sizes()
    require_nodes(n_variables)
    rows = table.rows(slice(1, None))
    require_count(n_variables, len(rows), "rows")
    require_count(n_variables, len(rows.columns), "columns")
    return rows.finite(rows.columns)


def _counts_problems(table: Table) -> bool:
    """One number, then two, then rows of three, which no square matrix has."""
    return len(table) > 2 and [len(table.cells(row)) for row in range(3)] == [1, 2, 3]


def _or_library(table: Table) -> list[Matrix]:
    """The number of problems, then each as Biq Mac has it, but to be maximised."""
    has_count = len(table.sizes()) == 1
    n_problems = table.sizes()[0] if has_count else 1
    start = int(has_count)
    matrices = []
    while start < len(table):
        sizes = table.sizes(start)
        require(
            len(sizes) == 2,
            f"line {table.line_numbers[start]} must give the numbers of variables and entries.",
        )
        stop = start + 1 + sizes[1]
        matrices.append(-_sparse(table.rows(slice(start, stop))))
        start = stop
    require_count(n_problems, len(matrices), "problems")
    return matrices


def _require_values(table: Table | None) -> None:
    require(not table or len(table.columns) > 2, "Each entry needs two variables and a value.")
