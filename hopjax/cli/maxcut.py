"""Find a large cut of a graph with a Hopfield network."""

import argparse
import time
from pathlib import Path

import hopjax as hj
from hopjax.cli.output import printable, require_writable
from hopjax.cli.reading import add_reading_options
from hopjax.cli.solving import add_solver_options, report, solver_arguments
from hopjax.core.inputs.checks import as_positive
from hopjax.ising.files import LAYOUTS, graph_reading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", type=Path, help="a Gset, MatrixMarket or DIMACS file, or an edge list")
    add_reading_options(parser, LAYOUTS, columns="of the weight, the two nodes, or all three")
    add_solver_options(parser, "cut this large")
    add("--best-known", type=float, help="a cut to compare with")
    add("--sides", type=Path, help="write each node and its side, 1 or -1, to this file")


def run(options: argparse.Namespace) -> None:
    """Print the cut, and write the sides."""
    if options.best_known is not None:
        as_positive("--best-known", options.best_known)
    if options.sides:
        require_writable(options.sides, [options.file])
    graph, reading = graph_reading(options.file, options.layout, options.columns, options.decimal)
    start = time.perf_counter()
    name = printable(options.file.name)
    print(f"{name}: {graph.n_nodes:,} nodes, {graph.n_edges:,} edges")
    print(f"Read as {printable(reading)}.\n", flush=True)
    best = hj.ising.max_cut(graph, **solver_arguments(options))
    rows = [
        ["best cut", f"{best.cut:.12g}"],
        [f"mean of {len(best.restart_cuts)} restarts", f"{best.restart_cuts.mean():.7g}"],
    ]
    if options.best_known:
        rows.insert(1, ["fraction of best known", f"{best.cut / options.best_known:.2%}"])
    report(options, best, rows, time.perf_counter() - start)
