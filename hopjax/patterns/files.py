"""Patterns from any mix of pictures, folders, arrays, text tables and text art."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Num

from hopjax.core.inputs.checks import as_count, as_reals, on_device, require
from hopjax.core.inputs.memory import require_memory
from hopjax.files.atomic import PathLike
from hopjax.files.layouts import Reading, base_layout, naming, option
from hopjax.files.table import Columns
from hopjax.files.text import read_text, uncompressed_name
from hopjax.patterns import sheets
from hopjax.patterns.arrays import array_format, read_array
from hopjax.patterns.levels import are_light, are_spin_values
from hopjax.patterns.pictures import Shape, is_picture, picture_shape, read_colours, read_picture
from hopjax.patterns.sheets import Stack, is_near_square
from hopjax.patterns.table_files import read_pattern_table
from hopjax.patterns.text_art import find_symbols, read_art

Paths = PathLike | Iterable[PathLike]
Patterns = Num[np.ndarray, "patterns *units"]

LAYOUTS = *sheets.LAYOUTS, "art"

_TEXT_SUFFIXES = ".csv", ".tsv", ".txt", ".dat"


class Gallery(NamedTuple):
    """Patterns with their names, and the shape in which to draw them; in colour, with 3 last."""

    patterns: Num[Array, "patterns units"]
    names: list[str]
    shape: tuple[int, ...]


class Hints(NamedTuple):
    """What a caller may say about files that are not pictures. See `read_gallery`."""

    layout: str | None = None
    columns: Columns | None = None
    variable: str | None = None


def read(
    paths: Paths,
    shape: Shape | None = None,
    *,
    grey: bool = False,
    colour: bool = False,
    layout: str | None = None,
    columns: Columns | None = None,
    variable: str | None = None,
) -> Num[Array, "patterns units"]:
    """The patterns in one file or several, one a row. See `read_gallery`."""
    hints = Hints(layout, columns, variable)
    return gallery_reading(paths, shape, None, grey, hints, colour).value.patterns


def read_gallery(
    paths: Paths,
    shape: Shape | None = None,
    max_side: int | None = None,
    *,
    grey: bool = False,
    colour: bool = False,
    layout: str | None = None,
    columns: Columns | None = None,
    variable: str | None = None,
) -> Gallery:
    """Read pictures, folders, arrays (.npy, .npz, .mat, idx), tables and text art, as int32 ±1.

    A file that can be read in two ways is refused, with the option that settles it.

    Args:
        paths: one path or several.
        shape: the (height, width) of a pattern, to which pictures are stretched. By default it is
            that of the arrays if there are any, else that of the middle picture by area.
        max_side: scale that picture's shape down until neither side is longer.
        grey: keep grayscale levels, from −1 to 1. Arrays are stretched to that range, all alike.
        colour: keep red, green and blue as well, as three units a pixel, if any picture has them.
        layout: "rows", "label-first", "label-last", "grids", "columns" or "art".
        columns: those of a table that hold the units: headings, or numbers counted from 1.
        variable: the array to take from an .npz or .mat file that has several.
    """
    return gallery_reading(
        paths, shape, max_side, grey, Hints(layout, columns, variable), colour
    ).value


def gallery_reading(
    paths: Paths,
    shape: Shape | None,
    max_side: int | None,
    grey: bool,
    hints: Hints,
    colour: bool = False,
) -> Reading[Gallery]:
    """What `read_gallery` gives, with a line on how each kind of file was understood."""
    given = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = [file for path in given for file in files_at(Path(path))]
    require(len(files) > 0, "There are no files to read patterns from. Give at least one.")
    base_layout(hints.layout, LAYOUTS)
    if shape is not None:
        require(np.shape(shape) == (2,), f"shape must be (height, width), not {shape!r}.")
        shape = as_count("height", shape[0], minimum=1), as_count("width", shape[1], minimum=1)
    readings = {file: _read_stack(file, shape, hints) for file in files if not is_picture(file)}
    stacks = {file: reading.value for file, reading in readings.items()}
    if shape is None and hints.layout is None:
        _refuse_unless_rows_are_patterns(stacks)
    description = _describe(files, readings)
    if shape is None and any(map(_may_have_another_shape, stacks.values())):
        description += f"\nFor pictures of another height and width, give {option('shape')}."
    if shape is None and stacks:
        shape = _own_shape(next(iter(stacks.values())))
    if shape is None:
        shape = _middle_shape(files, max_side)
    n_units = math.prod(shape)
    require_memory(8 * (len(files) + 8) * n_units, f"Pictures of shape {shape}", "Scale them down.")
    grey = grey or colour
    levels = _stretched(stacks) if grey else {}
    parts, names = [], []
    for file in files:
        if file not in stacks:
            patterns = read_colours(file, shape) if colour else read_picture(file, shape, grey)
            labels = None
        else:
            patterns = levels[file] if grey else _spins(file, stacks[file])
            patterns, labels = _fitted(file, patterns, shape), stacks[file].names
        parts.append(patterns.reshape(len(patterns), n_units, -1))
        names += labels if labels and len(labels) == len(patterns) else _numbered(file, patterns)
    n_channels = 3 if any((part != part[..., :1]).any() for part in parts) else 1
    pixels = np.concatenate(
        [
            np.broadcast_to(part[..., :n_channels], (len(part), n_units, n_channels))
            for part in parts
        ]
    )
    rows = on_device(pixels.reshape(len(pixels), -1), float if grey else np.int32)
    gallery = Gallery(rows, names, (*shape, 3) if n_channels == 3 else shape)
    return Reading(gallery, description)


def files_at(path: Path) -> list[Path]:
    """A file itself; or a folder's pictures, or if it has none its tables and arrays."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.is_file() and not file.name.startswith(".")]
    found = [file for file in files if file.suffix and is_picture(file)] or [
        file
        for file in files
        if array_format(file) or uncompressed_name(file).suffix.lower() in _TEXT_SUFFIXES
    ]
    require(len(found) > 0, f"The folder {path} holds no pictures, tables or arrays of its own.")
    # Padding the numbers puts 2.png before 10.png.
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def _read_stack(file: Path, shape: Shape | None, hints: Hints) -> Reading[Stack]:
    if kind := array_format(file):
        require(hints.columns is None, f"{file} is not a table, so it has no columns to choose.")
        layout = base_layout(hints.layout, sheets.LAYOUTS)
        return read_array(file, kind, shape, layout, hints.variable)
    text = read_text(file)
    is_art = hints.layout == "art"
    with naming(file):
        if symbols := find_symbols(text, is_chosen=is_art):
            return read_art(text, symbols, shape, None if is_art else hints.layout)
        require(not is_art, "It holds no text art.")
        return read_pattern_table(text, shape, hints.layout, hints.columns)


def _refuse_unless_rows_are_patterns(stacks: dict[Path, Stack]) -> None:
    """Several grids of one shape, and not far from square, may well be a picture each."""
    shapes = {stack.values.shape for stack in stacks.values()}
    if len(stacks) > 1 and len(shapes) == 1 and len(grid := shapes.pop()) == 2:
        rows, columns = grid
        require(
            not is_near_square(rows, columns),
            f"{next(iter(stacks))} and the others may each be one picture of {rows} × {columns}, "
            f"or {rows} patterns. Give {option('shape', *grid)} or {option('shape', 1, columns)}.",
        )


def _may_have_another_shape(stack: Stack) -> bool:
    """One pattern may be several pictures, and a few short rows may be one."""
    is_grid = stack.values.ndim == 2 and is_near_square(*stack.values.shape)
    return stack.names is None and (is_grid or len(stack.values) == 1)


def _own_shape(stack: Stack) -> Shape:
    """A flat pattern is drawn square if its length allows."""
    if stack.values.ndim == 3:
        return stack.values.shape[1], stack.values.shape[2]
    n_units = stack.values.shape[1]
    side = math.isqrt(n_units)
    return (side, side) if side**2 == n_units else (1, n_units)


def _middle_shape(files: list[Path], max_side: int | None) -> Shape:
    height, width = sorted(map(picture_shape, files), key=math.prod)[(len(files) - 1) // 2]
    longest = max(height, width)
    scale = 1 if max_side is None else min(1, as_count("max_side", max_side, minimum=1) / longest)
    return max(1, round(scale * height)), max(1, round(scale * width))


def _stretched(stacks: dict[Path, Stack]) -> dict[Path, Patterns]:
    """All on one scale, from −1 to 1."""
    levels = {file: np.asarray(as_reals(str(file), stack.values)) for file, stack in stacks.items()}
    low = min((part.min() for part in levels.values()), default=0)
    high = max((part.max() for part in levels.values()), default=0)
    return {file: (2 * part - low - high) / (high - low or 1) for file, part in levels.items()}


def _spins(file: Path, stack: Stack) -> Patterns:
    """Spins as they are, and grayscale levels as the same pixels in a picture would be."""
    values = stack.values
    if are_spin_values(values):
        is_up = values == 1
        require(
            values.min() >= 0 or values.all(),
            f"{file} mixes -1, 0 and +1, but zero never means unknown. Use ±1 or 0/1 throughout, "
            f"and if a column holds labels give {option('layout')}.",
        )
    else:
        require(values[0].size > 1, f"{file} has one value a pattern. Separate the units in a row.")
        low, high = min(0, float(values.min())), float(values.max())
        middle = (low + max(high, 1)) / 2
        is_up = are_light(values.reshape(len(values), -1), middle).reshape(values.shape)
    return 2 * is_up.astype(np.int8) - 1


def _fitted(file: Path, patterns: Patterns, shape: Shape) -> Patterns:
    """A grid of the shape that another file has set is one picture."""
    if patterns.shape == shape and len(patterns) > 1:
        return patterns[None]
    require(
        patterns[0].size == math.prod(shape),
        f"The patterns in {file} have {patterns[0].size} units where {math.prod(shape)} are "
        f"expected. Give every pattern the same number, or give {option('shape')}.",
    )
    return patterns


def _numbered(file: Path, patterns: Patterns) -> list[str]:
    is_one_picture = len(patterns) == 1 and patterns.ndim >= 3
    return [file.name] if is_one_picture else [f"{file.name}[{i}]" for i in range(len(patterns))]


def _describe(files: list[Path], readings: dict[Path, Reading[Stack]]) -> str:
    alike: dict[str, list[Path]] = {}
    for file in files:
        description = readings[file].description if file in readings else "a picture for each frame"
        alike.setdefault(description, []).append(file)
    return "\n".join(
        f"{first.name}{f' and {len(others)} more' if others else ''}: {description}"
        for description, (first, *others) in alike.items()
    )
