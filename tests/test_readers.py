"""However a file was saved, its reader gives the clean contents or says what is wrong."""

import csv
import io
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import hopjax as hj

TITLES = ["Survey", "Exported 2026-03-01", "Run 12, second try", "Notes: all; final"]
NAMES = ["Köln", "St. Mary, East", "O'Hare", "New York", "東京", "a;b;c", "Ayr", "Rio", "Bath"]


class Habits(NamedTuple):
    """How a person or a program saves text."""

    separator: str
    decimal_comma: bool
    quotes_all: bool
    case: str
    line_end: str
    byte_order_mark: bool
    blank_rows: set[int]
    padding: str
    title: str | None
    last_line_end: bool

    def table(self, rows):
        def cell(value):
            if isinstance(value, float) and self.decimal_comma and self.separator != ",":
                return str(value).replace(".", ",")
            return value

        out, quoting = io.StringIO(), csv.QUOTE_ALL if self.quotes_all else csv.QUOTE_MINIMAL
        writer = csv.writer(out, delimiter=self.separator, quoting=quoting)
        writer.writerows([cell(value) for value in row] for row in rows)
        return self.text(out.getvalue().splitlines())

    def text(self, lines):
        lines = [getattr(line, self.case)() + self.padding for line in lines]
        lines = lines if self.title is None else [self.title, *lines]
        for row in self.blank_rows:
            lines.insert(row, "")
        text = self.line_end.join(lines) + self.line_end * self.last_line_end
        return text.encode("utf-8-sig" if self.byte_order_mark else "utf-8")


habits = st.builds(
    Habits,
    separator=st.sampled_from(",;\t |"),
    case=st.sampled_from(["rstrip", "upper", "lower"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    blank_rows=st.sets(st.integers(0, 12), max_size=3),
    padding=st.sampled_from(["", " "]),
    title=st.none() | st.sampled_from(TITLES),
)
rngs = st.integers(0, 2**31).map(np.random.default_rng)


def pattern_table(rng, habit):
    patterns = rng.choice([-1, 1], (rng.integers(1, 6), rng.integers(4, 10)))
    spelling = [(-1, 1), (0, 1), (-1.0, 1.0), ("False", "True"), ("-", "+")][rng.integers(5)]
    rows = [[spelling[int(unit > 0)] for unit in pattern] for pattern in patterns]
    header = [f"unit{i}" for i in range(patterns.shape[1])]
    if rng.random() < 0.5:
        rows, header = [[NAMES[i], *row] for i, row in enumerate(rows)], ["Name", *header]
    return habit.table([header] * rng.integers(2) + rows), patterns


def city_table(rng, habit):
    points = rng.integers(-9999, 9999, (rng.integers(4, 10), 2)) / 100
    rows, header = points.tolist(), ["X", "Y"]
    if labels := [None, NAMES, range(1, 10)][rng.integers(3)]:
        rows, header = [[labels[i], *row] for i, row in enumerate(rows)], ["City", *header]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    return habit.table([header] * rng.integers(2) + rows), distances


def distance_table(rng, habit):
    size = rng.integers(4, 10)
    distances = rng.integers(1, 9999, (size, size)) / 100 * (1 - np.eye(size))
    rows = distances.tolist()
    if rng.random() < 0.5:
        rows = [["From", *NAMES[:size]], *([NAMES[i], *row] for i, row in enumerate(rows))]
    return habit.table(rows), distances


def tsplib_lines(rng, habit, entries, section, rows):
    colon, space = rng.choice([": ", " : ", ":"]), "\t" if habit.separator == "\t" else " "
    lines = [f"{name}{colon}{value}" for name, value in entries.items()]
    lines += [section, *(space.join(map(str, row)) for row in rows), *["EOF"] * rng.integers(2)]
    return habit.text(lines)


def tsplib_points(rng, habit):
    points = rng.integers(0, 999, (rng.integers(3, 10), 2))
    entries = {"NAME": "a", "TYPE": "TSP", "DIMENSION": len(points), "EDGE_WEIGHT_TYPE": "MAN_2D"}
    rows = [[number, *point] for number, point in enumerate(points, start=1)]
    distances = np.abs(points[:, None] - points).sum(2)
    return tsplib_lines(rng, habit, entries, "NODE_COORD_SECTION", rows), distances


def tsplib_matrix(rng, habit):
    size = rng.integers(3, 10)
    distances = rng.integers(1, 999, (size, size)) * (1 - np.eye(size, dtype=int))
    entries = {"TYPE": "ATSP", "DIMENSION": size, "EDGE_WEIGHT_TYPE": "EXPLICIT"}
    entries["EDGE_WEIGHT_FORMAT"] = "FULL_MATRIX"
    rows = np.array_split(distances.ravel(), rng.integers(1, 9))
    return tsplib_lines(rng, habit, entries, "EDGE_WEIGHT_SECTION", rows), distances


def tour_file(rng, habit):
    tour = rng.permutation(rng.integers(3, 20))
    rows = np.array_split(np.append(tour + 1, -1), rng.integers(1, 5))
    entries = {"TYPE": "TOUR", "DIMENSION": len(tour)}
    return tsplib_lines(rng, habit, entries, "TOUR_SECTION", rows), tour


def edge_list(rng, habit):
    size = int(rng.integers(3, 8))
    weights = np.triu(rng.integers(-9, 9, (size, size)) / rng.choice([1, 4]), 1)
    rows = [[a + 1, b + 1, weights[a, b].item()] for a, b in np.argwhere(weights).tolist()]
    return habit.table([[size, len(rows)], *rows]), weights + weights.T


def read_distances(path):
    return hj.tsp.read(path).distances


READERS = {
    pattern_table: hj.patterns.read,
    city_table: read_distances,
    distance_table: read_distances,
    tsplib_points: read_distances,
    tsplib_matrix: read_distances,
    tour_file: hj.tsp.read_tour,
    edge_list: lambda path: hj.ising.read_graph(path).weights.toarray(),
}
each_reader = pytest.mark.parametrize("write", READERS, ids=lambda write: write.__name__)


def read_back(read, contents, name="saved.csv"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_bytes(contents)
        return read(Path(folder, name))


@pytest.mark.slow
@each_reader
@settings(max_examples=300)
@given(rng=rngs, habit=habits)
def test_habits_of_saving_change_nothing(write, rng, habit):
    contents, expected = write(rng, habit)
    assert_allclose(read_back(READERS[write], contents), expected, err_msg=repr(contents))


@pytest.mark.slow
@each_reader
@settings(max_examples=150)
@given(rng=rngs, habit=habits, junk=st.sampled_from([b"", b"\0", b'"', b"\xff", b"?", b"\n-"]))
def test_a_damaged_file_is_read_or_named(write, rng, habit, junk):
    contents, _ = write(rng, habit)
    start, stop = np.sort(rng.integers(len(contents) + 1, size=2))
    try:
        values = read_back(READERS[write], contents[:start] + junk + contents[stop:])
    except ValueError as error:
        assert "saved.csv" in str(error)
    else:
        assert np.isfinite(values).all()


@pytest.mark.parametrize("write", [tsplib_points, tsplib_matrix, tour_file, edge_list])
@given(rng=rngs, habit=habits)
def test_a_file_that_counts_its_rows_is_refused_when_cut_off(write, rng, habit):
    lines = write(rng, habit._replace(blank_rows=set()))[0].splitlines(keepends=True)
    with pytest.raises(ValueError, match=r"saved\.csv"):
        read_back(READERS[write], b"".join(lines[:-3]))


@given(
    rng=rngs,
    mode=st.sampled_from(["1", "L", "P", "RGB", "RGBA", "LA"]),
    name=st.sampled_from(["a.png", "A.PNG", "a.tiff", "no suffix"]),
)
def test_pictures_read_alike_in_any_mode(rng, mode, name):
    light, out = rng.random(rng.integers(1, 9, size=2)) < 0.5, io.BytesIO()
    Image.fromarray(light).convert(mode).save(out, "TIFF" if "tiff" in name else "PNG")
    assert_array_equal(read_back(hj.patterns.read, out.getvalue(), name) > 0, [light.ravel()])


@given(
    rng=rngs,
    dtype=st.sampled_from(["?", "u1", "i1", ">i4", "<i8", "f2", ">f4", "f8"]),
    order=st.sampled_from("CF"),
    name=st.sampled_from(["a.npy", "A.NPY"]),
)
def test_arrays_read_alike_in_any_dtype_and_order(rng, dtype, order, name):
    on, out = rng.random(rng.integers(1, 5, size=3)) < 0.5, io.BytesIO()
    np.save(out, on.astype(dtype, order=order))
    assert_array_equal(
        read_back(hj.patterns.read, out.getvalue(), name) > 0, on.reshape(len(on), -1)
    )


@pytest.mark.parametrize(
    ("text", "n_patterns"),
    [
        ("p,1,-1\nq,-1,1\nr,1,1\nTotal,1,1", 3),
        ("p,1,-1\nq,-1,1\nsum,1,1", 3),
        ("name,a,b\n-,-,-\np,1,-1", 1),
        ("-,-,-\n+,-,+", 2),
    ],
)
def test_totals_and_rules_are_not_patterns_unless_they_could_be(text, n_patterns):
    assert len(read_back(hj.patterns.read, text.encode())) == n_patterns
