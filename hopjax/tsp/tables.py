"""Cities from text tables, as people and spreadsheets save them."""

import re
from pathlib import Path

import numpy as np
from jaxtyping import Float

from hopjax.core.archive import PathLike
from hopjax.core.checks import require
from hopjax.core.text import Row, read_rows, to_number
from hopjax.tsp.instances import Instance, from_coordinates, require_size

_EARTH_RADIUS = 6371.0088  # km, the mean
_HEADINGS = {
    "x": ("x", "easting", "xcoord", "xcoordinate", "xpos"),
    "y": ("y", "northing", "ycoord", "ycoordinate", "ypos"),
    "z": ("z", "zcoord", "zcoordinate", "zpos"),
    "latitude": ("lat", "latitude", "latitud", "breitengrad", "breite"),
    "longitude": ("lon", "long", "lng", "longitude", "longitud", "längengrad", "länge"),
    "label": ("id", "index", "no", "nr", "number", "node", "name", "label", "city", "stop"),
}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # a thousands mark, or a decimal one?


def read_cities(path: PathLike) -> Instance:
    """One city a row: a pair of coordinates, or a row of a square table of distances."""
    rows = read_rows(path)
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), len(rows))
    above, rows = rows[:first], rows[first:]
    require(len(rows) > 0, f"{path} holds no cities. Give one a row, as x and y, or use TSPLIB.")
    require_size(len(rows), what=f"{path}: an instance")
    width = max(len(cells) for _, cells in rows)
    rows = [(line, cells + [""] * (width - len(cells))) for line, cells in rows]
    numeric = [
        column
        for column in range(width)
        if 2 * sum(to_number(cells[column]) is not None for _, cells in rows) > len(rows)
    ]
    header = above[-1][1] if above else []
    roles = [_role(cell) for cell in header]
    if len(header) == width - 1 and {"x", "latitude"} & set(roles) and _counts(rows, 0):
        roles.insert(0, "label")  # R gives its row numbers no heading
    columns, kind = _choose_columns(path, rows, numeric, roles)
    for line, cells in above:
        require(
            all(to_number(cells[column]) is None for column in columns if column < len(cells))
            or cells[0] == ""
            or line != above[-1][0],
            f"{path}, line {line}, has only some of a city's numbers. Complete it or remove it.",
        )
    numbers, name = _numbers(path, rows, columns), Path(path).stem
    texts = [column for column in range(width) if column not in numeric]
    cities = [cells[texts[0]] for _, cells in rows] if texts else None
    if kind == "distances":
        return Instance(numbers, cities=cities, name=name)
    if kind == "degrees":
        require(np.abs(numbers[:, 0]) <= 90, f"{path} has a latitude past 90. Give degrees.")
        return Instance(_great_circles(numbers), numbers[:, ::-1], cities, name)
    return from_coordinates(numbers, cities, name)


def _is_data(cells: list[str]) -> bool:
    """Whether a row has two numbers, and is not column numbers after an empty corner."""
    numbers = [number for cell in cells if (number := to_number(cell)) is not None]
    return len(numbers) >= 2 and not (cells[0] == "" and _is_count(numbers, len(cells) - 1))


def _is_count(numbers: list, length: int) -> bool:
    return any(numbers == list(range(start, start + length)) for start in (0, 1))


def _counts(rows: list[Row], column: int) -> bool:
    """Whether a column only numbers the rows."""
    return _is_count([to_number(cells[column]) for _, cells in rows], len(rows))


def _role(heading: str) -> str | None:
    """What a column holds, by any word of its heading, as in "X (km)" or "city_lat"."""
    words = set(re.findall(r"[^\W\d_]+", heading.lower()))
    return next((role for role, names in _HEADINGS.items() if words & set(names)), None)


def _choose_columns(
    path: PathLike, rows: list[Row], numeric: list[int], roles: list[str | None]
) -> tuple[list[int], str]:
    width = len(rows[0][1])
    for start in (0, 1):
        square = list(range(start, width))
        if len(square) == len(rows) and set(square) <= set(numeric):
            diagonal = [cells[start + i] for i, (_, cells) in enumerate(rows)]
            if all(to_number(cell) in (0, None, np.inf) for cell in diagonal):
                return square, "distances"
    for kind, axes in (("points", "xyz"), ("points", "xy"), ("degrees", ("latitude", "longitude"))):
        if all(roles.count(axis) == 1 for axis in axes):
            require(
                len(roles) >= width,
                f"{path} has {len(roles)} headings but rows of {width} cells. Put quotes round "
                "names and numbers that hold the separator.",
            )
            return [roles.index(axis) for axis in axes if roles.index(axis) < width], kind
    columns = [column for column in numeric if roles[column : column + 1] != ["label"]]
    if len(columns) == 3 and _counts(rows, columns[0]):
        columns = columns[1:]
    require(
        len(columns) == 2,
        f"{path} has {len(columns)} columns of numbers, so it is not clear which place the cities. "
        "Add a header that names two of them x and y, or latitude and longitude.",
    )
    return columns, "points"


def _numbers(path: PathLike, rows: list[Row], columns: list[int]) -> Float[np.ndarray, "rows n"]:
    table = [[cells[column] for column in columns] for _, cells in rows]
    numbers = np.array([[to_number(cell) for cell in row] for row in table], float)
    if len(columns) == len(rows) > 3:
        np.fill_diagonal(numbers, 0)  # often left empty
    for row, column in np.argwhere(~np.isfinite(numbers))[:1]:
        raise ValueError(
            f"{path}, line {rows[row][0]}, column {columns[column] + 1}, holds "
            f"{table[row][column]!r}, not a finite number. Leave out thousands marks and units."
        )
    pointed, commas = ([cell for row in table for cell in row if mark in cell] for mark in ".,")
    whole = [cell for row in table for cell in row if cell.isdecimal() and cell != "0"]
    if commas and (pointed or (whole and all(map(_GROUPED.fullmatch, commas)))):
        raise ValueError(
            f"{path} holds both {commas[0]} and {(pointed or whole)[0]}, so a comma may mark "
            "thousands or decimals. Write all numbers with a decimal point and no thousands marks."
        )
    return numbers


def _great_circles(degrees: Float[np.ndarray, "cities 2"]) -> Float[np.ndarray, "cities cities"]:
    latitude, longitude = np.radians(degrees).T
    across = np.cos(latitude)
    on_sphere = across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)
    chords = from_coordinates(np.column_stack(on_sphere)).distances
    return 2 * _EARTH_RADIUS * np.arcsin(np.minimum(chords / 2, 1))
