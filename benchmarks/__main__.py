"""Time hopjax beside other programs, and print Markdown tables."""

import argparse
import importlib
import math
import multiprocessing
import os
import platform
import re
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import geometric_mean

import jax

from benchmarks.timing import Row, device_kind
from hopjax.core.backend.host import n_cores

SUITES = (
    "recall",
    "sampling",
    "ensemble",
    "rules",
    "graphs",
    "restricted",
    "tour_fields",
    "tours",
    "cuts",
    "penalties",
    "spin_glass",
    "retrieval",
    "training",
    "cycles",
    "extending",
    "interfaces",
    "reading",
    "commands",
)


def print_table(rows: dict[str, Row]) -> None:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print("| " + " | ".join(["Case", *columns]) + " |\n|---" + "|--:" * len(columns) + "|")
    for name, row in rows.items():
        values = (row.get(column) for column in columns)
        cells = ("" if v is None else f"{v:,.{2 if v < 10 else 0}f}" for v in values)
        print("| " + " | ".join([name, *cells]) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--suite", choices=[*SUITES, "gpu"], action="append", help="default: all but gpu"
    )
    parser.add_argument("--case", default="", help="only cases that match this regular expression")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="leave out the slow peers")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no case after this")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(setting, None)  # these would slow the rivals' NumPy
    print(f"jax {jax.__version__}, {platform.machine()}, {n_cores()} cores")
    # A fresh process for each case, so that its compile time and peak memory are its own.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        print(f"device: {pool.submit(device_kind).result()}")
        for name in options.suite or SUITES:
            suite = importlib.import_module(f"benchmarks.{name}")
            rows: dict[str, Row] = {}
            for case, measure in suite.CASES.items():
                if not re.search(options.case, case):
                    continue
                if time.monotonic() > deadline:
                    print(f"No time left for: {case}")
                    continue
                rows[case] = pool.submit(measure, options.seed, not options.quick).result()
            if headline := [rows[case] for case in getattr(suite, "HEADLINE", []) if case in rows]:
                ratios = [column for column in headline[0] if column.startswith("×")]
                means = {ratio: geometric_mean(row[ratio] for row in headline) for ratio in ratios}
                rows[f"Geometric mean of the first {len(headline)}"] = means
            print(f"\n{suite.__doc__}\n")
            print_table(rows)


if __name__ == "__main__":
    main()
