"""What the commands for cuts and QUBOs share."""

import argparse
import csv
import io
from pathlib import Path
from typing import Any

import jax

import hopjax as hj
from hopjax.cli.output import print_table
from hopjax.core.inputs.checks import as_count
from hopjax.files.atomic import replacing
from hopjax.ising.solvers import METHODS


def add_solver_options(parser: argparse.ArgumentParser, goal: str) -> None:
    """Declare the options of `solve`. `goal` ends the help of --target."""
    add = parser.add_argument
    add(
        "--method",
        choices=METHODS,
        default="auto",
        help="default: anneal, or try all states if few",
    )
    add("--restarts", type=int, help="default: 128, or 8 if the problem is dense")
    add("--steps", type=int, help="sweeps of each restart (default: by the size)")
    add("--time-limit", type=float, metavar="SECONDS", help="search this long, compiling left out")
    add("--target", type=float, help=f"stop at a {goal}")
    add("--seed", type=int, default=0, help="seed of all random numbers (default: 0)")


def solver_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """Those options, for `solve`."""
    names = "method", "restarts", "steps", "time_limit", "target"
    key = jax.random.key(as_count("--seed", options.seed))
    return {"key": key} | {name: getattr(options, name) for name in names}


def report(
    options: argparse.Namespace, best: hj.ising.Solution, rows: list[list[str]], seconds: float
) -> None:
    """Print these rows and how the search ended, and write the state if the options ask for it."""
    ending = [["status", best.status], ["seconds", f"{seconds:.1f}"]]
    print_table(["method", options.method], rows + ending)
    name = "bits" if best.is_in_bits else "sides"
    if path := getattr(options, name):
        _write_state(path, best)
        print(f"{name.capitalize()}: {path}")
    else:
        print(f"\nTo keep the {name}, pass --{name} FILE.")


def _write_state(path: Path, best: hj.ising.Solution) -> None:
    """Each variable as its file calls it, in quotes if it has a space, and its value."""
    text = io.StringIO()
    values = best.bits if best.is_in_bits else best.spins
    csv.writer(text, delimiter=" ", lineterminator="\n").writerows(
        zip(best.labels, values.tolist(), strict=True)
    )
    with replacing(path) as file:
        file.write(text.getvalue().encode())
