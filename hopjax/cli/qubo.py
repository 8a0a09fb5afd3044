"""Minimise a QUBO with a Hopfield network."""

import argparse
import time
from pathlib import Path

import hopjax as hj
from hopjax.cli.output import printable, require_writable
from hopjax.cli.solving import add_solver_options, report, solver_arguments
from hopjax.ising.qubo_files import LAYOUTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("file", type=Path, help="a qbsolv, Biq Mac or OR-Library file")
    add("--layout", choices=LAYOUTS, help="default: the one that fits")
    add("--problem", type=int, help="which one of an OR-Library file, counted from 1")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")
    add_solver_options(parser, "value this low")
    add("--bits", type=Path, help="write each variable, counted from 0, and its bit to this file")


def run(options: argparse.Namespace) -> None:
    """Print the least value found, and write its bits."""
    if options.bits:
        require_writable(options.bits, [options.file])
    qubo = hj.ising.read_qubo(
        options.file, layout=options.layout, problem=options.problem, decimal=options.decimal
    )
    start = time.perf_counter()
    print(f"{printable(options.file.name)}: {qubo.matrix.shape[0]:,} variables\n", flush=True)
    best = hj.ising.solve(qubo, **solver_arguments(options))
    rows = [
        ["least value", f"{best.energy:.15g}"],
        [f"mean of {len(best.samples)} restarts", f"{best.restart_energies.mean():.7g}"],
        ["bits that are 1", f"{best.bits.sum():,}"],
    ]
    report(options, best, rows, time.perf_counter() - start)
