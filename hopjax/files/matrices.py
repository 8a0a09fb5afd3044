"""The layout of a square matrix or one triangle of it, with or without labels or a size line."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from hopjax.files.layouts import HEADER, MisfitError, require_fit
from hopjax.files.table import Table, is_count

LAYOUTS = "matrix", "matrix+index"  # in the second, the first column numbers the rows
FULL = "a full matrix"


class Matrix(NamedTuple):
    """A triangle is mirrored. The diagonal is as it was given, or NaN."""

    values: Float[np.ndarray, "n n"]
    names: list[str] | None
    form: str


def matrix_layouts[T](
    table: Table, layout: str | None, interpret: Callable[[Matrix], T]
) -> dict[str, Callable[[], T]]:
    """A candidate for each way in which numbers may label the rows and the columns."""
    is_certain = (layout or "").endswith(HEADER) or _has_corner(table, must_rise=True)

    def read(body: Table, is_indexed: bool) -> T:
        has_headings = body is not table and _starts_with_headings(body)
        matrix = _read_matrix(body.below_first_row() if has_headings else body, is_indexed)
        if body is not table and not is_certain:
            _require_header(table, matrix, is_indexed)
        return interpret(matrix)

    return {
        name + suffix: partial(read, body, name != "matrix")
        for suffix, body in table.bodies(is_certain or _has_header(table), layout).items()
        for name in LAYOUTS
    }


def _has_header(table: Table) -> bool | None:
    """Whether the first row gives a size or labels. None leaves it to the rows below."""
    if table.sizes() == [len(table) - 1] and 0 not in table.number_columns:
        return True if table.filled[1:, 0].all() else None  # it stands above a column of names
    numbers = table.numbers[0, table.columns]
    may_be_labels = np.isnan(numbers).any() or is_count(numbers)
    return None if may_be_labels or 0 < len(table.sizes()) < 3 else False


def _starts_with_headings(table: Table) -> bool:
    """Whether a row of words stands below the size line, with one for each row after it."""
    n_words = len(" ".join(table.cells(0)).split())
    return len(table) > 3 and np.isnan(table.numbers[0]).all() and n_words >= len(table) - 1


def _has_corner(table: Table, must_rise: bool) -> bool:
    """Whether a blank or a word stands where the same numbers label the rows and the columns.

    A symmetric matrix with a gap on its diagonal looks the same, but its first row seldom rises.
    """
    if len(table) < 3 or len(table.columns) < 3 or table.header:
        return False
    first, second = table.columns[:2]
    on_top, at_left = table.numbers[0, table.columns[1:]], table.numbers[1:, first]
    is_corner = np.isnan(table.numbers[0, first]) and table.cells(0)[first].lower() != "nan"
    is_unlike_diagonal = is_count(at_left) or not np.isnan(table.numbers[1, second])
    is_repeated = np.array_equal(on_top[: len(at_left)], at_left)
    does_rise = (np.diff(at_left) > 0).all()
    return bool(is_corner and is_unlike_diagonal and is_repeated and (does_rise or not must_rise))


def _require_header(table: Table, matrix: Matrix, is_indexed: bool) -> None:
    """A row is left out only if it gives the size, counts the columns or repeats the labels."""
    size = len(matrix.values)
    cells = table.cells(0)
    numbers = table.numbers[0][~np.isnan(table.numbers[0])]
    is_size_line = table.sizes() in ([size], [size, size])
    is_numbering = len(numbers) == size and is_count(numbers)
    repeats_labels = is_indexed and (cells == matrix.names or _has_corner(table, must_rise=False))
    is_zero_corner = is_indexed and len(numbers) == size + 1 and is_count(numbers)
    if not (is_size_line or is_numbering or repeats_labels or is_zero_corner):
        where = f"line {table.line_numbers[0]}"
        require_fit(len(cells) > 2, f"{where} is not the size of the matrix below it, {size}.")
        raise MisfitError


def _read_matrix(table: Table, is_indexed: bool) -> Matrix:
    columns = [c for c in table.columns if not np.isnan(table.numbers[:, c]).all()]
    require_fit(columns and len(table) // 2 <= len(columns))
    names = None
    if is_indexed:
        index = columns.pop(0)
        names = table.names(index)
        is_repeated = any(cells[-len(names) :] == names for cells in table.above)
        require_fit(columns and (is_count(table.numbers[:, index]) or is_repeated))
    for column in table.columns:
        is_before = column <= columns[0] and column not in table.number_columns
        if is_before and len(set(table.names(column))) == len(table):
            names = table.names(column)
            columns = [other for other in columns if other != column]
            break
    values, form = _triangle(table, columns) or _square(table, columns)
    return _labelled(Matrix(values, names, form), table)


def _square(table: Table, columns: list[int]) -> tuple[Float[np.ndarray, "n n"], str]:
    size = len(table)
    # Small tables of other kinds are nearly square by accident, and need no word on it.
    reason = f"it has {size} rows but {len(columns)} columns of numbers."
    is_close = len(columns) > 3 or len(table.header) > size
    require_fit(len(columns) == size, reason if is_close else "")
    wanted = np.zeros_like(table.filled)
    wanted[:, columns] = ~np.eye(size, dtype=bool)
    table.require_numbers(wanted)
    return table.numbers[:, columns], FULL


def _triangle(table: Table, columns: list[int]) -> tuple[Float[np.ndarray, "n n"], str] | None:
    """The mirrored triangle, if each row has one number more, or one fewer, than the last."""
    listed = np.zeros_like(table.filled)
    listed[:, columns] = ~np.isnan(table.numbers[:, columns])
    counts = listed.sum(1)
    is_lower = is_count(counts)
    if len(table) < 2 or not (is_lower or is_count(counts[::-1])):
        return None
    table.require_numbers(listed & ~np.isinf(table.numbers))
    size, numbers = counts.max(), table.numbers[listed]
    triangle = np.tril_indices if is_lower else np.triu_indices
    rows, places = triangle(size)
    if counts.min() == 0 or not _is_filler(numbers[rows == places], numbers[rows != places]):
        edges = numbers[rows == places], numbers[places == (0 if is_lower else size - 1)]
        require_fit(
            all(edge.any() for edge in edges),
            "its zeros are not on the diagonal. Is a column missing, or out of order?",
        )
        size += 1  # the diagonal is left out
        rows, places = triangle(size, -1 if is_lower else 1)
    values = np.full((size, size), np.nan)
    values[rows, places] = values[places, rows] = numbers
    return values, "a lower triangle" if is_lower else "an upper triangle"


def _is_filler(edge: Float[np.ndarray, "n"], inside: Float[np.ndarray, "entries"]) -> bool:
    """Whether the long edge of a triangle is a diagonal: all 0, −1, or one huge number."""
    return bool((edge == edge[0]).all() and (edge[0] <= 0 or edge[0] > inside.max(initial=0)))


def _labelled(matrix: Matrix, table: Table) -> Matrix:
    """Named from the left, or else from the top, with its columns in the order of its rows."""
    size = len(matrix.values)
    on_top = table.header[-size:] if len(table.header) in (size, size + 1) else []
    if matrix.names is None or len(matrix.names) != size:
        return matrix._replace(names=on_top if on_top and all(on_top) else None)
    if sorted(on_top) != sorted(matrix.names):
        return matrix
    return matrix._replace(values=matrix.values[:, list(map(on_top.index, matrix.names))])
