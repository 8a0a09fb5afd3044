"""Find a large cut of a graph with a Hopfield network."""

import argparse
import time
from pathlib import Path

import hopjax as hj
from hopjax.cli.output import print_table, printable, require_writable
from hopjax.cli.reading import add_reading_options
from hopjax.cli.solving import add_solver_options, solver_arguments, write_state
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
        ["status", best.status],
        ["seconds", f"{time.perf_counter() - start:.1f}"],
    ]
    if options.best_known:
        rows.insert(1, ["fraction of best known", f"{best.cut / options.best_known:.2%}"])
    print_table(["method", options.method], rows)
    if options.sides:
        write_state(options.sides, best)
        print(f"Sides: {options.sides}")
    else:
        print("\nTo keep the side of each node, pass --sides FILE.")
