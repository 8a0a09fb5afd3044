"""Text files as rows of cells, however people and spreadsheets separate them."""

import csv
from pathlib import Path

from hopjax.core.archive import PathLike

_SEPARATORS = ";\t|,"  # a semicolon outranks the comma, which may be a decimal one

Row = tuple[int, list[str]]  # a line number and its cells


def read_lines(path: PathLike) -> list[str]:
    """The lines of a UTF-8 file."""
    try:
        return Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as plain text or CSV UTF-8.") from None


def read_rows(path: PathLike) -> list[Row]:
    """The rows that hold something, without comments or empty cells at their ends."""
    lines = ["" if line.lstrip().startswith("# ") else line for line in read_lines(path)]
    # Judge by the last line, which is data where a title is not, and by what it has outside quotes.
    last = next((line.strip() for line in reversed(lines) if line.strip()), "")
    unquoted = "".join(last.split('"')[::-2])
    separator = next((mark for mark in _SEPARATORS if mark in unquoted), " ")
    words = last.split()
    spaced = " " in last and all(word[-1] != "," and to_number(word) is not None for word in words)
    if separator == " " or spaced:
        separator, lines = " ", [" ".join(line.split()) for line in lines]
    reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True), []
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append((reader.line_num, cells))
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}, is not CSV: {error}.") from None
    return rows


def to_number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or comma; None if it holds anything else."""
    try:
        return float(cell.replace("−", "-").replace(",", "."))
    except ValueError:
        return None
