"""The one reader of text tables: it finds the separator and the first row of data.

It passes over blank lines, comments, rows of words above the data, and a last row of totals that
adds up. Which rows and columns of numbers mean what is left to the layouts.
"""

import csv
import io
import itertools
import math
import re
import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from jaxtyping import Float

from hopjax.core.inputs.checks import as_choice, require
from hopjax.core.inputs.memory import require_memory
from hopjax.files.separators import Parse, find_separator, most_cells, split_line
from hopjax.files.table import Table
from hopjax.files.text import to_number
from hopjax.files.titles import first_row_of_data

_SAMPLE = 20  # last lines, which are data where a title is not
_COMMENT = r"[#%](\s|\D*$)"  # #1 may be a name
_QUOTED = re.compile(r'"(?<![^\s,;|]")(?:[^"]|"")*+"(?![^\s,;|])')  # a whole cell
_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_table(
    text: str,
    *,
    decimal: str | None = None,
    comment: str = _COMMENT,
    spellings: Mapping[str, float] | None = None,
    spaced_names: bool = False,
) -> Table | None:
    """The table in a text, or None if it has no rows.

    Args:
        text: the contents of a file.
        decimal: the decimal mark, if the caller knows it.
        comment: a pattern for the start of a comment line.
        spellings: words, in lower case, that stand for numbers.
        spaced_names: where spaces separate cells, take a run of words for one cell.
    """
    if decimal is not None:
        as_choice("decimal", decimal, (".", ","))
    parse = partial(_parse, decimal=decimal, spellings=spellings or {})
    lines = _lines(text)
    is_skipped = re.compile(rf'[\s,;|"]*$|\s*(?:```|{comment})', re.IGNORECASE).match
    # Most rows start with a digit, and are spared the slower test.
    kept = [i for i, line in enumerate(lines) if line[:1].isdigit() or not is_skipped(line)]
    if kept and lines[kept[-1]].strip() == "EOF":
        kept.pop()
    if not kept:
        return None
    rows = [lines[i] for i in kept]
    try:
        separator = find_separator(rows[-_SAMPLE:], parse)
        first = first_row_of_data(rows, rows[-_SAMPLE:], separator, parse)
        above = [split_line(line.lstrip("#% "), separator) for line in lines[: kept[first]]]
    except csv.Error as error:
        raise ValueError(f"It is not a table: {error}.") from None
    comments = [cells for cells, line in zip(above, lines, strict=False) if is_skipped(line)]
    rows = rows[first:]
    if spaced_names and separator == " ":
        rows = [_with_names_quoted(row, parse) for row in rows]
    frame = _split(rows, separator, decimal)
    numbers, filled = _numbers(frame, parse), frame.notna().to_numpy()
    line_numbers = np.array(kept[first:]) + 1
    table = Table(above, comments, rows, line_numbers, separator, decimal, frame, numbers, filled)
    return table.rows(slice(-1)) if _ends_in_totals(table) else table


def _lines(text: str) -> list[str]:
    """One for each row, without the brackets and semicolons of Python's and MATLAB's arrays."""
    if re.match(r"\s*\[[\s\[]*[-+.]?\d", text):
        text = re.sub(r"\], *\[", "\n", text).replace("[", "").replace("]", "")
    text = _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), text)
    return re.sub(r";[; ]*$", "", text, flags=re.MULTILINE).split("\n")


def _parse(cell: str, decimal: str | None, spellings: Mapping[str, float]) -> float:
    word = cell.strip().lower()
    if word in spellings:
        return spellings[word]
    return math.nan if word.endswith(",") else to_number(word, decimal)


def _with_names_quoted(line: str, parse: Parse) -> str:
    """New York 3 4 becomes "New York" 3 4."""
    if '"' in line or not re.search(r"[^\d\s.,eE+-]", line):
        return line
    runs = itertools.groupby(
        line.split(), lambda word: word[0].isalpha() and math.isnan(parse(word))
    )
    return " ".join(f'"{" ".join(run)}"' if is_name else " ".join(run) for is_name, run in runs)


def _split(lines: list[str], separator: str, decimal: str | None) -> Any:
    import pandas as pd  # slow to import, and only needed here

    width = most_cells(lines, separator)
    what = f"A table of {len(lines):,} rows and {width:,} columns"
    require_memory(24 * len(lines) * width, what, "Split the file.", on_host=True)
    unclosed = "A quotation mark opens a cell and is not closed. Close it or remove it."
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        try:
            frame = pd.read_csv(
                io.BytesIO("\n".join(lines).encode()),
                sep=r"\s+" if separator == " " else separator,
                names=range(width),
                decimal=decimal or ".",
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
            )
        except pd.errors.ParserError:
            raise ValueError(unclosed) from None
    require(len(frame) == len(lines), unclosed)
    return frame


def _numbers(frame: Any, parse: Parse) -> Float[np.ndarray, "rows columns"]:
    """Each distinct text is parsed once, for the spellings and marks that pandas does not know."""
    import pandas as pd

    is_text = np.array([dtype.kind not in "iuf" for dtype in frame.dtypes])
    if not is_text.any():
        return frame.to_numpy(float)
    numbers = np.empty(frame.shape, order="F")
    numbers[:, ~is_text] = frame.loc[:, ~is_text].to_numpy(float)
    codes, cells = pd.factorize(frame.loc[:, is_text].to_numpy(object).ravel())
    values = [cell if isinstance(cell, float) else parse(str(cell)) for cell in cells]
    numbers[:, is_text] = np.array([*values, np.nan])[codes].reshape(len(frame), -1)  # -1 is empty
    return numbers


def _ends_in_totals(table: Table) -> bool:
    """Whether the last row says that it sums up the others, and does."""
    has_number = ~np.isnan(table.numbers[-1])
    words = np.flatnonzero(table.filled[-1] & ~has_number)
    if len(table) < 3 or len(words) != 1 or not any(map(_TOTAL.fullmatch, table.cells(-1))):
        return False
    claimed = table.numbers[-1, has_number]
    sums = np.nansum(table.numbers[:-1, has_number], axis=0)
    means = sums / (len(table) - 1)
    return any(np.allclose(claimed, found, rtol=1e-3, atol=0.005) for found in (sums, means))
