"""A table of text, as the layouts see it. `read_table` makes one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from jaxtyping import Bool, Float, Int

from hopjax.core.inputs.checks import as_count, require
from hopjax.files.layouts import HEADER, MisfitError, option
from hopjax.files.separators import split_line

Index = int | np.integer
Columns = str | int | Iterable[str | int]  # headings, or numbers counted from 1

_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")  # a thousands mark, or a decimal one?


def is_count(values: Float[np.ndarray, "n"] | Sequence[float]) -> bool:
    """Whether the values run 0, 1, 2, … or 1, 2, 3, …"""
    return any(np.array_equal(values, start + np.arange(len(values))) for start in (0, 1))


@dataclass(frozen=True, eq=False)
class Table:
    """Rows of data, and the rows of words above them. Rows and columns count from 0 here.

    Attributes:
        above: the cells of the titles, comments and headers.
        comments: those of them that are comments.
        lines: the text of each row.
        line_numbers: where each row stands in the file.
        separator: " " stands for any run of spaces and tabs.
        decimal: the decimal mark, if the caller named it.
        frame: the cells, as pandas read them.
        numbers: NaN where a cell is empty or holds anything else.
        filled: where a cell is not empty.
    """

    above: list[list[str]]
    comments: list[list[str]]
    lines: list[str]
    line_numbers: Int[np.ndarray, "rows"]
    separator: str
    decimal: str | None
    frame: Any
    numbers: Float[np.ndarray, "rows columns"]
    filled: Bool[np.ndarray, "rows columns"]

    def __len__(self) -> int:
        return len(self.lines)

    def rows(self, rows: slice) -> "Table":
        """The table with only these rows."""
        return replace(
            self,
            lines=self.lines[rows],
            line_numbers=self.line_numbers[rows],
            frame=self.frame.iloc[rows],
            numbers=self.numbers[rows],
            filled=self.filled[rows],
        )

    def below_first_row(self) -> "Table":
        """The table whose first row has become its header."""
        return replace(self.rows(slice(1, None)), above=[*self.above, self.cells(0)])

    def bodies(self, has_header: bool | None, layout: str | None) -> dict[str, "Table"]:
        """The rows of data, by the suffix of their layout. None means that both may be right."""
        if layout is not None and layout.endswith(HEADER):
            require(len(self) > 1, "It holds nothing below its header.")
            has_header = True
        if has_header is False or len(self) == 1:
            return {"": self}
        return ({} if has_header else {"": self}) | {HEADER: self.below_first_row()}

    @cached_property
    def columns(self) -> list[int]:
        """The columns that hold anything."""
        return np.flatnonzero(self.filled.any(0)).tolist()

    @cached_property
    def number_columns(self) -> list[int]:
        """The columns in which at least half of the rows have a number."""
        counts = (~np.isnan(self.numbers)).sum(0)
        return [column for column in self.columns if 2 * counts[column] >= len(self)]

    @cached_property
    def headers(self) -> list[list[str]]:
        """The rows above the data that have a cell for each column."""
        width = self.columns[-1] + 1
        if self.separator == " ":  # here a longer row may have a heading of two words
            return [cells for cells in self.above if len(cells) == width]
        return [cells for cells in self.above if len(cells) >= width]

    @cached_property
    def header(self) -> list[str]:
        """The last of them, or []. Between spaces, any sentence in a comment might pass for one."""
        prose = self.comments if self.separator == " " else []
        return next((cells for cells in reversed(self.headers) if cells not in prose), [])

    def headed(self, pattern: str) -> list[int]:
        """The columns with a heading that matches, in any case."""
        matches = re.compile(pattern, re.IGNORECASE).fullmatch
        found = []
        for column in self.columns if self.headers else []:
            headings = [header[column] for header in self.headers if header[column]] or [""]
            if any(map(matches, headings)):
                found.append(column)
        return found

    def find(self, columns: Columns) -> list[int]:
        """The columns that the caller named."""
        found = []
        for name in [columns] if isinstance(columns, str | int | np.integer) else columns:
            if isinstance(name, str):
                matches = self.headed(re.escape(name.strip()))
            else:
                matches = [c for c in self.columns if c + 1 == as_count("A column", name)]
            headings = f", or one of {', '.join(self.header[:12])}" if self.header else ""
            require(
                len(matches) == 1,
                f"It has {len(matches) or 'no'} columns called {name!r}. Give a number from 1 to "
                f"{self.columns[-1] + 1}{headings}.",
            )
            found += matches
        require(0 < len(found) == len(set(found)), "Name each of the columns once.")
        return found

    def describe(self, columns: Iterable[int]) -> str:
        """Columns as a message names them."""
        return ", ".join(
            f"{c + 1} ({self.header[c]})" if self.header and self.header[c] else str(c + 1)
            for c in columns
        )

    def cells(self, row: Index) -> list[str]:
        """The cells of a row, as they are written."""
        return split_line(self.lines[row], self.separator)

    def sizes(self, row: int = 0) -> list[int]:
        """The integers of a row that holds nothing else, whatever separates them."""
        words = re.findall(r'[^\s,;|"]+', self.lines[row])
        are_integers = all(re.fullmatch(r"\d{1,18}(\.0*)?", word) for word in words)
        return [int(float(word)) for word in words] if are_integers else []

    def names(self, column: int) -> list[str]:
        """The cells of a column, as text."""
        cells = self.frame[column].astype(object).where(self.filled[:, column], "").tolist()
        return [f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip() for cell in cells]

    def refuse(self, row: Index, column: Index, cure: str) -> NoReturn:
        """Name a cell that does not fit."""
        cells = self.cells(row)
        if column >= len(cells) or not cells[column]:
            fault = f"column {column + 1}, is empty."
        else:
            fault = f"column {column + 1}, holds {cells[column]!r}."
        raise MisfitError(f"line {self.line_numbers[row]}, {fault} {cure}")

    def require_numbers(self, wanted: Bool[np.ndarray, "rows columns"]) -> None:
        """Refuse any wanted cell that is not a finite number, or that may be either of two."""
        for row, column in np.argwhere(wanted & ~np.isfinite(self.numbers))[:1]:
            cure = "Give a finite number, with no units."
            if re.search(r"\d[.,]\d+[.,]\d", "".join(self.cells(row)[column : column + 1])):
                cure = f"If it has thousands marks, name the decimal mark with {option('decimal')}."
            self.refuse(row, column, cure)
        if self.decimal is None:
            self._require_clear_mark(",", wanted)
            self._require_clear_mark(".", wanted)

    def finite(self, columns: Sequence[int]) -> Float[np.ndarray, "rows wanted"]:
        """The checked numbers in these columns."""
        wanted = np.zeros_like(self.filled)
        wanted[:, columns] = True
        self.require_numbers(wanted)
        return self.numbers[:, columns]

    def _require_clear_mark(self, mark: str, wanted: Bool[np.ndarray, "rows columns"]) -> None:
        """1,200 beside 950 may be a thousand times what it seems. One 1,5 or 0,125 settles it."""
        sign = '"' if mark == self.separator else mark
        if sign not in "".join(self.lines):  # far quicker than the loop, on a large file
            return
        unmarked, example = wanted.copy(), None
        for row in (row for row, line in enumerate(self.lines) if sign in line):
            for column, cell in enumerate(self.cells(row)):
                if mark in cell and wanted[row, column]:
                    if not _GROUPED.fullmatch(cell):
                        return
                    unmarked[row, column] = False
                    example = example or f"line {self.line_numbers[row]} holds {cell}"
        if example is None:
            return
        others = self.numbers[unmarked]
        # A point is the usual decimal mark: only semicolons, hundreds or commas cast doubt on it.
        if mark == "." and self.separator == ";":
            others = others[others != 0]
        elif mark == ".":
            others = others[(np.abs(others) >= 100) | (others % 1 != 0)]
        require(
            others.size == 0,
            f"{example}, whose mark may stand for thousands or for decimals. "
            f"Give {option('decimal', '.')} or {option('decimal', ',')}.",
        )
