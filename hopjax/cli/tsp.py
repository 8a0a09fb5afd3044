"""Find a short tour with a Hopfield network."""

import argparse
import sys
import time
from pathlib import Path

import jax

import hopjax as hj
from hopjax.cli.output import drawing, figure_path, print_table, printable, require_writable
from hopjax.cli.reading import add_reading_options
from hopjax.core.inputs.checks import as_count, require
from hopjax.files.text import uncompressed_name
from hopjax.tsp.files import LAYOUTS
from hopjax.tsp.methods import METHODS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", nargs="?", type=Path, help="TSPLIB or a table (default: the ten cities of 1985)")
    add_reading_options(parser, LAYOUTS, columns="of the coordinates, or of a list's distances")
    add("--method", choices=METHODS, default="annealed", help="the network (default: annealed)")
    add("--restarts", type=int, default=32, help="runs of the network (default: 32)")
    add("--steps", type=int, help="steps of each run (default: by method and size)")
    add("--time-limit", type=float, metavar="SECONDS", help="run no longer, compiling left out")
    add("--polish", action="store_true", help="also shorten the tours by 2-opt and Or-opt")
    add("--optimum", help="a length or a tour file (default: NAME.opt.tour beside the file)")
    add("--seed", type=int, default=0, help="seed of all random numbers (default: 0)")
    add("--tour", type=Path, help="write the tour to this file, in TSPLIB's format")
    add("-o", "--output", type=Path, help="the figure to write (default: tsp.png)")


def run(options: argparse.Namespace) -> None:
    """Print the lengths, and write the figure and the tour."""
    source = _source_of_optimum(options)
    inputs = [options.file, Path(source) if source else None]
    output = figure_path(options.output, "tsp.png", inputs)
    if options.tour:
        require_writable(options.tour, [*inputs, output])
    key = jax.random.key(as_count("--seed", options.seed))
    instance = _read(options) if options.file else hj.tsp.ten_cities()
    optimum = _optimum(instance, source)
    print(
        f"{printable(instance.name)}: {instance.n_cities} cities, {printable(instance.metric)}",
        flush=True,
    )
    start = time.perf_counter()
    solution = hj.tsp.solve(
        instance,
        key=key,
        restarts=as_count("--restarts", options.restarts, minimum=1),
        polish=options.polish,
        method=options.method,
        steps=options.steps,
        time_limit=options.time_limit,
        progress=sys.stderr.isatty() or instance.n_cities > 100,
    )
    print(
        f"The {options.method} network reached a tour in {solution.restart_valid.sum()} of "
        f"{len(solution.restart_valid)} restarts, in {time.perf_counter() - start:.1f} s.\n"
    )
    lengths = {"network alone": solution.network_length}
    if not solution.valid:
        lengths["after repair"] = solution.restart_lengths.min()
    if options.polish:
        lengths["after 2-opt and Or-opt"] = solution.length
    stage = list(lengths)[-1]
    lengths["nearest neighbour"] = hj.tsp.tour_length(instance, hj.tsp.nearest_neighbour(instance))
    _report(lengths, optimum)
    if instance.cities is not None:
        print("\nTour: " + " > ".join(printable(instance.cities[city]) for city in solution.tour))
    if options.tour:
        hj.tsp.write_tour(options.tour, solution.tour)
        print(f"Tour file: {options.tour}")
    with drawing(output, (10, 4.8)) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[3, 2])
        hj.plot.tour(instance, solution.tour, left).set_title(f"{stage}: {_shown(solution.length)}")
        hj.plot.output_matrix(solution.outputs, right).set_title("the network's final outputs")


def _read(options: argparse.Namespace) -> hj.tsp.Instance:
    return hj.tsp.read(
        options.file, layout=options.layout, columns=options.columns, decimal=options.decimal
    )


def _source_of_optimum(options: argparse.Namespace) -> str | None:
    if options.optimum or not options.file:
        return options.optimum
    beside = uncompressed_name(options.file).with_suffix(".opt.tour")
    return str(beside) if beside.is_file() else None


def _optimum(instance: hj.tsp.Instance, source: str | None) -> float | None:
    if source is None:
        small = instance.n_cities <= 16
        return hj.tsp.tour_length(instance, hj.tsp.exact(instance)) if small else None
    try:
        length = float(source)
    except ValueError:
        tour = hj.tsp.read_tour(source)
        require(len(tour) == instance.n_cities, f"{source} is a tour of {len(tour)} cities.")
        return hj.tsp.tour_length(instance, tour)
    require(0 < length < float("inf"), f"--optimum must be a length above zero, not {source}.")
    return length


def _shown(length: float) -> str:
    return f"{length:.0f}" if length % 1 == 0 else f"{length:.7g}"


def _report(lengths: dict[str, float | None], optimum: float | None) -> None:
    rows = []
    for name, length in (lengths | ({"optimum": optimum} if optimum else {})).items():
        gap = "" if length is None or not optimum else f"{round(length / optimum - 1, 6) + 0:.2%}"
        rows.append([name, "no tour" if length is None else _shown(length), gap])
    columns = 3 if optimum else 2
    print_table(["tour", "length", "gap"][:columns], [row[:columns] for row in rows])
