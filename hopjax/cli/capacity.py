"""Measure how recall fails with load under Hebb's rule, beside the theory."""

import argparse
import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import jax
import numpy as np

import hopjax as hj
from hopjax.cli.output import drawing, figure_path, print_table, require_writable
from hopjax.core.checks import as_count

if TYPE_CHECKING:
    import xarray as xr

_LOADS = np.round(np.arange(0.10, 0.225, 0.01), 2).tolist()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--units", type=int, nargs="+", default=[500, 1000, 2000], help="default: 500 1000 2000")
    add("--loads", type=float, nargs="+", default=_LOADS, help="default: 0.10 to 0.22")
    add("--networks", type=int, default=20, help="networks at each point (default: 20)")
    add("--cues", type=int, default=32, help="patterns tried in each network (default: 32)")
    add("--seed", type=int, default=0, help="seed of all random numbers (default: 0)")
    add("--store", type=Path, help="a folder in which an interrupted run can resume")
    add("--result", type=Path, help="the netCDF file to write (default: capacity.nc, if free)")
    add("-o", "--output", type=Path, help="the figure to write (default: capacity.png)")


def run(options: argparse.Namespace) -> None:
    """Print the table, and write the result file and the figure."""
    output = figure_path(options.output, "capacity.png")
    if chosen := options.result:
        require_writable(chosen, [output])
    result = hj.measure.capacity(
        hj.classic.hebbian,
        sorted(options.units),
        sorted(options.loads),
        trials=as_count("--networks", options.networks, minimum=2),
        n_cues=as_count("--cues", options.cues, minimum=1),
        key=jax.random.key(as_count("--seed", options.seed)),
        store=options.store,
    )
    path = chosen or _free_path(result)
    hj.ensemble.save(path, result)
    _report(result)
    print(f"Result: {path}")
    _draw(result, output)


def _free_path(result: "xr.Dataset") -> Path:
    """capacity.nc, or a numbered name if that would replace a different result."""

    def is_free(path: Path) -> bool:
        try:
            return not path.exists() or hj.ensemble.load(path).identical(result)
        except (OSError, ValueError):
            return False

    numbered = (Path(f"capacity-{number}.nc") for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([Path("capacity.nc")], numbered)))


def _report(result: "xr.Dataset") -> None:
    summaries = [hj.ensemble.summarize(result[name]) for name in ("overlap", "retrieved")]
    rows = []
    for size, load in itertools.product(result.n_units.values, result["load"].values):
        here = {"n_units": size, "load": load}
        overlap, retrieved = (
            "{:.3f} [{:.3f}, {:.3f}]".format(
                *(s[part].sel(here).item() for part in ("mean", "low", "high"))
            )
            for s in summaries
        )
        theory = f"{hj.theory.retrieval_overlap(load):.3f}"
        rows.append(
            [size, f"{load:g}", result.n_patterns.sel(here).item(), overlap, theory, retrieved]
        )
    print_table(["units", "load", "patterns", "overlap [95%]", "theory", "retrieved [95%]"], rows)
    try:
        print(f"\nCritical load at infinite size: {hj.measure.critical_load(result)}")
    except ValueError as reason:
        print(f"\nNo critical load was estimated. {reason}")
    print(f"Replica-symmetric theory: {hj.theory.critical_load():.4f}")


def _draw(result: "xr.Dataset", output: Path) -> None:
    with drawing(output, (10, 4)) as figure:
        left, right = figure.subplots(1, 2)
        hj.plot.curve(result.overlap, "load", left, theory=hj.theory.retrieval_overlap)
        hj.plot.curve(
            result.retrieved, "load", right, theory=lambda a: a <= hj.theory.critical_load()
        )
        left.set_ylabel("final overlap")
        right.set_ylabel("share retrieved (overlap 0.8 or more)")
