"""Measure how recall fails with load under a learning rule, beside any theory."""

import argparse
import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax

import hopjax as hj
from hopjax.cli.output import drawing, figure_path, print_table, require_writable
from hopjax.cli.rules import RULES
from hopjax.core.inputs.checks import as_count, as_scalar

if TYPE_CHECKING:
    import xarray as xr

_LOADS = 0.12, 0.14, 0.15, 0.16, 0.17, 0.18, 0.2, 0.22, 0.25
_SIZES = [250, 500, 1000, 2000, 4000]
_LOW_LOADS = 0.02, 0.04, 0.06, 0.09, 0.12, 0.16, 0.2, 0.3
_OTHER_LOADS: dict[str, Any] = dict.fromkeys(
    ["covariance", "clipped", "bounded", "diluted"], _LOW_LOADS
)
_OTHER_LOADS |= dict.fromkeys(["dense", "exponential"], (1, 3, 10, 30))
_INTERVALS = {"overlap": "student", "retrieved": "wilson"}
_HIGH_LOADS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--rule", choices=RULES, default="hebbian", help="learning rule (default: hebbian)")
    add("--units", type=int, nargs="+", help="default: 250 to 4000 for Hebb's rule, else 100")
    add("--loads", type=float, nargs="+", help="default: a range that suits the rule")
    add("--noise", type=float, help="of the cues (default: 0 for Hebb's rule, else 0.05)")
    add("--networks", type=int, default=20, help="networks at each point (default: 20)")
    add("--cues", type=int, default=32, help="patterns tried in each network (default: 32)")
    add("--seed", type=int, default=0, help="seed of all random numbers (default: 0)")
    add("--store", type=Path, help="a folder in which an interrupted run can resume")
    add("--upgrade-store", action="store_true", help="go on with an older version's store")
    add("--result", type=Path, help="the netCDF file to write (default: capacity.nc, if free)")
    add("-o", "--output", type=Path, help="the figure to write (default: capacity.png)")


def run(options: argparse.Namespace) -> None:
    """Print the table, and write the result file and the figure."""
    output = figure_path(options.output, "capacity.png")
    if chosen := options.result:
        require_writable(chosen, [output])
    is_hebb = options.rule == "hebbian"
    # A rule that makes every pattern a fixed point shows its limit only on damaged cues.
    noise = (0.0 if is_hebb else 0.05) if options.noise is None else options.noise
    as_scalar("--noise", noise, 0, 1)
    loads = _LOADS if is_hebb else _OTHER_LOADS.get(options.rule, _HIGH_LOADS)
    result = hj.measure.capacity(
        RULES[options.rule],
        sorted(options.units or (_SIZES if is_hebb else [100])),
        sorted(options.loads or loads),
        noise=noise,
        trials=as_count("--networks", options.networks, minimum=2),
        n_cues=as_count("--cues", options.cues, minimum=1),
        key=jax.random.key(as_count("--seed", options.seed)),
        store=options.store,
        upgrade_store=options.upgrade_store,
    )
    has_theory = is_hebb and noise == 0
    _report(result, has_theory)  # first, so that a full disk does not lose the table too
    path = chosen or _free_path(result)
    hj.ensemble.save(path, result)
    print(f"Result: {path}")
    _draw(result, output, has_theory)


def _free_path(result: "xr.Dataset") -> Path:
    """capacity.nc, or a numbered name if that would replace a different result."""

    def is_free(path: Path) -> bool:
        try:
            return not path.exists() or hj.ensemble.load(path).identical(result)
        except (OSError, ValueError):
            return False

    numbered = (Path(f"capacity-{number}.nc") for number in itertools.count(2))
    return next(filter(is_free, itertools.chain([Path("capacity.nc")], numbered)))


def _report(result: "xr.Dataset", has_theory: bool) -> None:
    from hopjax.measure.extrapolation import SIZES_FOR_A_CURVE  # slow to import

    summaries = [hj.ensemble.summarize(result[name], kind) for name, kind in _INTERVALS.items()]
    rows = []
    for size, load in itertools.product(result.n_units.values, result["load"].values):
        here = {"n_units": size, "load": load}
        overlap, retrieved = (
            "{:.3f} [{:.3f}, {:.3f}]".format(
                *(s[part].sel(here).item() for part in ("mean", "low", "high"))
            )
            for s in summaries
        )
        theory = f"{hj.theory.retrieval_overlap(load):.3f}" if has_theory else "-"
        rows.append(
            [size, f"{load:g}", result.n_patterns.sel(here).item(), overlap, theory, retrieved]
        )
    print_table(["units", "load", "patterns", "overlap [95%]", "theory", "retrieved [95%]"], rows)
    if not has_theory:
        return
    try:
        print(f"\nCritical load at infinite size: {hj.measure.critical_load(result)}")
        if result.n_units.size < SIZES_FOR_A_CURVE:
            print(
                f"With fewer than {SIZES_FOR_A_CURVE} sizes this is a straight line, which reads "
                f"low."
            )
    except ValueError as reason:
        print(f"\nNo critical load was estimated. {reason}")
    print(
        f"Replica-symmetric theory: {hj.theory.critical_load():.4f}; published simulations: 0.141"
    )


def _draw(result: "xr.Dataset", output: Path, has_theory: bool) -> None:
    with drawing(output, (10, 4)) as figure:
        left, right = figure.subplots(1, 2)
        curves = hj.theory.retrieval_overlap, lambda load: load <= hj.theory.critical_load()
        for name, ax, theory in zip(_INTERVALS, (left, right), curves, strict=True):
            drawn = theory if has_theory else None
            hj.plot.curve(result[name], "load", ax, theory=drawn, interval=_INTERVALS[name])
        left.set_ylabel("final overlap")
        right.set_ylabel("fraction retrieved (overlap 0.8 or more)")
