"""Store pictures, damage them, and recall them."""

import argparse
import glob
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Num

import hopjax as hj
from hopjax.cli.output import (
    drawing,
    figure_path,
    is_own_figure,
    print_table,
    printable,
)
from hopjax.cli.reading import add_reading_options
from hopjax.cli.rules import GREY_RULES, RULES, learn
from hopjax.core.inputs.checks import as_count, as_scalar, require
from hopjax.patterns.files import LAYOUTS, Hints, files_at, gallery_reading

_LETTERS = "ABCDEFGH"
_MOST_DRAWN = 12
_LONGEST_LABEL = 12
_SAME_LEVEL = 1 / 255  # half a step of an 8-bit picture


class Outcome(NamedTuple):
    """The damaged pictures, where they ended, and their energies before and after each sweep."""

    cues: Num[Array, "patterns units"]
    result: hj.Result
    energies: Float[np.ndarray, "sweeps patterns"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="pictures, folders, arrays or text (default: letters)")
    add(
        "--rule",
        choices=RULES | GREY_RULES,
        default="projection",
        help="learning rule (default: projection)",
    )
    add("--noise", type=float, default=0.1, help="probability of flipping a pixel (default: 0.1)")
    add("--seed", type=int, default=0, help="seed of the damage and the order (default: 0)")
    add("--size", type=int, default=128, help="longest side kept, in pixels (default: 128)")
    add("--shape", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"), help="of every picture")
    add_reading_options(parser, LAYOUTS, columns="that hold the units", has_decimal=False)
    add("--variable", help="the array to take from an .npz or .mat file")
    add("-o", "--output", type=Path, help="the figure to write (default: recall.png)")


def run(options: argparse.Namespace) -> None:
    """Print the table and write the figure."""
    output = figure_path(options.output, "recall.png")
    as_scalar("--noise", options.noise, 0, 1)
    seed, size = as_count("--seed", options.seed), as_count("--size", options.size, minimum=1)
    gallery = _read(options, size, output) if options.files else _letters(min(size, 32))
    network = learn(options.rule, gallery.patterns, jax.random.fold_in(jax.random.key(seed), 2))
    outcome = damage_and_recall(network, gallery.patterns, options.noise, seed)
    height, width, *channels = gallery.shape
    print(
        f"Stored {len(gallery.names)} of {width} x {height} pixels by the {options.rule} rule; "
        f"flipped each {'channel' if channels else 'pixel'} with probability {options.noise:g}.\n"
    )
    _report(gallery, outcome)
    if lost := np.count_nonzero(~np.asarray(getattr(network, "stable", True))):
        print(f"The rule could not store {lost} of them: they move even when undamaged.")
    if not getattr(network, "converged", True):
        print("The rule did not converge.")
    _draw(gallery, outcome, output)


def damage_and_recall(
    network: hj.Network, patterns: Num[Array, "patterns units"], noise: float, seed: int
) -> Outcome:
    """One noisy cue of each pattern, run to its fixed point."""
    noise_key, order_key = jax.random.split(jax.random.key(seed))
    signs = hj.patterns.flip(noise_key, np.ones(patterns.shape, bool), noise)
    cues = patterns * signs.astype(patterns.dtype)
    result = hj.recall(network, cues, key=order_key)

    def energy(states: Array) -> Array:
        return hj.energy(network, states)

    steps = int(np.max(result.steps)) + 1
    descent = hj.run(network, cues, steps=steps, key=order_key, observe=energy).trace
    return Outcome(cues, result, np.vstack([energy(cues), descent]))


def _letters(size: int) -> hj.patterns.Gallery:
    pictures = hj.patterns.letters(_LETTERS, size)
    return hj.patterns.Gallery(pictures.reshape(len(pictures), -1), list(_LETTERS), (size, size))


def _expanded(file: Path) -> list[Path]:
    """The shells of Windows hand on a wildcard as it was typed."""
    matches = [] if file.exists() else sorted(glob.glob(str(file)))  # noqa: PTH207, may be absolute
    return [Path(match) for match in matches] or [file]


def _read(options: argparse.Namespace, size: int, output: Path) -> hj.patterns.Gallery:
    paths = [match for file in options.files for match in _expanded(file)]
    files = [file for path in paths for file in files_at(path)]
    clashes = [file for file in files if output.exists() and output.samefile(file)]
    if clashes:  # `hopjax recall *.png` picks up the figure of the run before
        require(is_own_figure(output), f"{output} is one of the inputs. Choose another --output.")
        print(f"Leaving out {output}, the figure of an earlier run.")
    kept = [file for file in files if file not in clashes]
    hints = Hints(options.layout, options.columns, options.variable)
    reading = gallery_reading(
        kept, options.shape, size, False, hints, colour=options.rule in GREY_RULES
    )
    for line in reading.description.split("\n"):
        print(printable(line))
    return reading.value


def _report(gallery: hj.patterns.Gallery, outcome: Outcome) -> None:
    patterns, result = np.asarray(gallery.patterns), jax.device_get(outcome.result)

    def count_errors(states: Any, targets: Any) -> Any:
        return (np.abs(np.asarray(states) - targets) > _SAME_LEVEL).sum(-1)

    before, after = (count_errors(states, patterns) for states in (outcome.cues, result.state))
    levels = patterns.astype(np.float32)
    overlaps = np.asarray(result.state, np.float32) @ levels.T
    nearness = 2 * np.abs(overlaps) - np.square(levels).sum(1)

    def reached(row: int) -> str:
        nearest = row if after[row] == 0 else int(nearness[row].argmax())
        sign = -1 if overlaps[row, nearest] < 0 else 1
        name = gallery.names[nearest] + (" inverted" if sign < 0 else "")
        errors = count_errors(result.state[row], sign * patterns[nearest])
        return f"none ({errors} from {name})" if errors else name

    print_table(
        ["picture", "errors before", "errors after", "sweeps", "status", "reached"],
        [
            [
                name,
                before[i],
                after[i],
                result.steps[i],
                str(hj.Status(result.status[i])),
                reached(i),
            ]
            for i, name in enumerate(gallery.names)
        ],
    )
    print(f"\nRestored exactly: {np.count_nonzero(after == 0)} of {len(patterns)}")


def _draw(gallery: hj.patterns.Gallery, outcome: Outcome, output: Path) -> None:
    shown = min(len(gallery.names), _MOST_DRAWN)
    names = [printable(name) for name in gallery.names[:shown]]
    cut = [n if len(n) <= _LONGEST_LABEL else "…" + n[1 - _LONGEST_LABEL :] for n in names]
    labels = [f"{number}. {name}" for number, name in enumerate(cut, start=1)]
    stages = np.stack([gallery.patterns, outcome.cues, outcome.result.state])[:, :shown]
    with drawing(output, (max(7, 1 + 1.3 * shown), 7)) as figure:
        parts = figure.subfigures(2, height_ratios=[3, 2], squeeze=False)
        above, below = (part.subplots() for part in parts.flat)
        pictures = stages.reshape(3, shown, *gallery.shape)
        hj.plot.pattern_grid(
            pictures,
            above,
            rows=["stored", "damaged", "recalled"],
            columns=labels,
            colour=pictures.ndim == 5,
        )
        energies = outcome.energies[:, :shown]
        hj.plot.traces(energies, below, labels=labels, ylabel="energy", first_step=0)
        below.set_xlabel("sweep")
        if shown < len(gallery.names):
            figure.suptitle(f"The first {shown} of {len(gallery.names)} pictures")
