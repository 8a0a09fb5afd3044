"""Text files as rows of cells, however people and spreadsheets separate them."""

import csv
from collections.abc import Callable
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


def read_rows(path: PathLike, is_header: Callable[[str], bool] = lambda line: False) -> list[Row]:
    """The rows that hold something, without empty cells at their ends. A comment is left out,
    unless it is a header, as `numpy.savetxt` writes one."""
    lines = read_lines(path)
    for number, line in enumerate(map(str.strip, lines)):
        if line.startswith("# "):
            lines[number] = line[2:] if is_header(line[2:]) else ""
    # Judge by the last lines, which are data where a title is not, and by what is outside quotes.
    tail = [line.strip() for line in lines if line.strip()][-3:] or [""]
    last, unquoted = tail[-1], ["".join(line.split('"')[::-2]) for line in tail]
    usual = (mark for mark in _SEPARATORS if sum(mark in line for line in unquoted) > 1)
    in_last = (mark for mark in _SEPARATORS if mark in unquoted[-1])
    separator = next(usual, None) or next(in_last, " ")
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
