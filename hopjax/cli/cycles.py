"""Build a block-cycle network, count its cycles, and watch a damaged state recover."""

import argparse
from decimal import Decimal
from pathlib import Path

import jax
import numpy as np

import hopjax as hj
from hopjax.cli.output import drawing, figure_path, print_table
from hopjax.core.inputs.checks import as_count, as_scalar
from hopjax.core.inputs.memory import require_memory
from hopjax.cycles.construction import LENGTH_CHOICES
from hopjax.cycles.counting import MOST_BLOCKS

_STEPS = 20
_MOST_UNITS_DRAWN = 1200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("n", nargs="?", type=int, default=10_000, help="the most units to use (default: 10000)")
    add("--in-degree", type=int, help="inputs of each unit, odd (default: the whole block before)")
    add("--lengths", choices=LENGTH_CHOICES, default="random", help="of rings (default: random)")
    add(
        "--noise",
        type=float,
        default=0.25,
        help="probability that a unit is flipped (default: 0.25)",
    )
    add("--seed", type=int, default=0, help="seed of all random numbers (default: 0)")
    add("-o", "--output", type=Path, help="the figure to write (default: cycles.png)")


def run(options: argparse.Namespace) -> None:
    """Print the counts and the recovery, and write the figure."""
    output = figure_path(options.output, "cycles.png")
    noise = as_scalar("--noise", options.noise, 0, 1)
    require_memory(16 * as_count("n", options.n, minimum=6), f"{options.n:,} units", "Use fewer.")
    build_key, word_key, noise_key = jax.random.split(
        jax.random.key(as_count("--seed", options.seed)), 3
    )
    network = hj.cycles.construct(
        build_key, options.n, in_degree=options.in_degree, lengths=options.lengths
    )
    word = hj.cycles.random_word(word_key, network)
    _describe(network, word)

    damaged = hj.patterns.flip(noise_key, hj.cycles.encode(network, word), noise)
    distances = np.asarray(hj.cycles.distance_over_time(network, damaged, word, steps=_STEPS))
    last = int(np.argmax(distances == 0)) if distances[-1] == 0 else _STEPS
    print(f"\nEach unit of that word's state is flipped with probability {options.noise:g}.\n")
    print_table(["step", "wrong units in the worst block"], list(enumerate(distances[: last + 1])))
    verdict = (
        f"Back on its cycle, in phase, at step {last}" if distances[-1] == 0 else "Not recovered"
    )
    print(f"\n{verdict}.")
    _draw(network, damaged, distances, output)


def _digits(number: int) -> str:
    """All of them, which str refuses past 4,300."""
    exact = Decimal(number)
    return f"{exact}" if number < 10**9 else f"{exact} (about {exact:.3e})"


def _describe(network: hj.cycles.BlockCycleNetwork, word: jax.Array) -> None:
    lengths = network.lengths
    print(
        f"{network.n_units:,} units in {network.n_blocks:,} blocks of {network.block_size}; "
        f"{len(lengths)} rings of {min(lengths)} to {max(lengths)} blocks."
    )
    print(f"Period of a random word: {_digits(hj.cycles.period(network, word))}")
    if network.n_blocks > MOST_BLOCKS:
        print(f"Cycles are counted for up to {MOST_BLOCKS:,} blocks.")
        return
    try:
        print(f"Cycles of words: {_digits(hj.cycles.count_attractors(lengths))}")
    except ValueError:
        low, high = (Decimal(bound) for bound in hj.cycles.count_bounds(lengths))
        print(
            f"Cycles of words: from about {low:.6e} to {high:.6e}; the exact count is out of reach"
        )
    print(f"With every ring aperiodic: {_digits(hj.cycles.count_attractors(lengths, True))}")


def _draw(
    network: hj.cycles.BlockCycleNetwork, state: jax.Array, distances: np.ndarray, output: Path
) -> None:
    shown = min(int(network.block_sizes[: network.lengths[0]].sum()), _MOST_UNITS_DRAWN)
    trace = hj.run(network, state, steps=_STEPS, observe=lambda state: state[:shown]).trace
    with drawing(output, (11, 4)) as figure:
        left, right = figure.subplots(1, 2, width_ratios=[2, 1])
        hj.plot.space_time(np.vstack([state[:shown], trace]), left)
        left.set_title(f"The first {shown:,} units, all in the first ring")
        hj.plot.traces(distances, right, ylabel="wrong units in the worst block", first_step=0)
