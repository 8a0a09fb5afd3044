"""Ways to cut a number of blocks into rings, and the whole construction from its size."""

import itertools
import math
from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Array

from hopjax.core.inputs.checks import as_choice, as_count, as_one_key, is_concrete, require
from hopjax.cycles.layout import Lengths, prime_factors
from hopjax.cycles.rings import BlockCycleNetwork, dense, sparse

LENGTH_CHOICES = ("random", "prime", "longest")
MOST_BLOCKS_FOR_LONGEST = 300_000


def construct(
    key: Array, n_units: int, *, in_degree: int | None = None, lengths: str = "random"
) -> BlockCycleNetwork:
    """The paper's construction, with at most `n_units` units: dense unless `in_degree` is given.

    The paper gives only orders of growth. The constants are our own: a block is the odd number
    nearest (ln n)², and the rings are those of `random_lengths`, `prime_lengths` or
    `longest_lengths`.

    The paper is arXiv 2605.24611.

    Args:
        in_degree: the inputs of each unit in sparse rings; odd, and at least 3.
        lengths: "random", "prime" or "longest".
    """
    n_units = as_count("n_units", n_units, minimum=6)
    block_size = 2 * int(math.log(n_units) ** 2 / 2) + 1
    block_size = min(block_size, 2 * ((n_units - 2) // 4) + 1)  # leaves room for two blocks
    n_blocks = n_units // block_size
    with jax.ensure_compile_time_eval():
        length_key, input_key = jax.random.split(as_one_key(key))
    if as_choice("lengths", lengths, LENGTH_CHOICES) == "random":
        rings = random_lengths(length_key, n_blocks)
    else:
        rings = (prime_lengths if lengths == "prime" else longest_lengths)(n_blocks)
    if in_degree is None:
        return dense(rings, block_size)
    return sparse(input_key, rings, block_size, in_degree)


def random_lengths(key: Array, n_blocks: int) -> Lengths:
    """About √n_blocks lengths, uniform from ½ to 1½ of that. The last takes what is left."""
    left = as_count("n_blocks", n_blocks, minimum=2)
    require(
        is_concrete(key),
        "Ring lengths set shapes, so their key cannot be traced. Draw them beforehand.",
    )
    low, high = max(2, math.isqrt(left) // 2), max(2, 3 * math.isqrt(left) // 2)
    # On the host, since JAX would compile anew for each size.
    with jax.ensure_compile_time_eval():
        random = np.random.default_rng(jax.random.key_data(as_one_key(key)).tolist())
    lengths = []
    while left:
        length = low + int(random.bit_generator.random_raw()) % (high - low + 1)
        lengths.append(length if left - length >= 2 else left)
        left -= lengths[-1]
    return tuple(lengths)


def prime_lengths(n_blocks: int) -> Lengths:
    """2, 3, 5, …, for as long as they fit in `n_blocks`."""
    left, lengths, primes = as_count("n_blocks", n_blocks, minimum=2), [], _primes()
    while (prime := next(primes)) <= left:
        lengths.append(prime)
        left -= prime
    return tuple(lengths)


def longest_lengths(n_blocks: int) -> Lengths:
    """The rings, within `n_blocks`, whose lengths have the largest lcm: Landau's function."""
    left = as_count("n_blocks", n_blocks, minimum=2)
    require(
        left <= MOST_BLOCKS_FOR_LONGEST,
        f"The longest period is sought for up to {MOST_BLOCKS_FOR_LONGEST:,} blocks. "
        "Use prime_lengths, whose period grows at the same rate.",
    )
    # A knapsack with one power of each prime. The best needs none above 1.33 √(n ln n).
    largest = 3 + 2 * math.sqrt(left * math.log(left))
    best, choices = np.zeros(left + 1), {}
    for prime in itertools.takewhile(lambda prime: prime <= largest, _primes()):
        before, choices[prime] = best.copy(), np.zeros(left + 1, np.int8)
        for exponent in range(1, left.bit_length()):
            if (length := prime**exponent) > left:
                break
            gains = before[:-length] + math.log(length)
            choices[prime][length:][gains > best[length:]] = exponent
            np.maximum(best[length:], gains, out=best[length:])
    lengths = []
    for prime in reversed(choices):
        if exponent := int(choices[prime][left]):
            lengths.append(prime**exponent)
            left -= lengths[-1]
    return tuple(sorted(lengths))


def _primes() -> Iterator[int]:
    return (number for number in itertools.count(2) if number in prime_factors(number))
