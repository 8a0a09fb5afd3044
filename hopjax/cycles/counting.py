"""How many cycles dense rings have, in Python integers.

By Burnside's lemma, with L the lcm of the lengths, there are Σ φ(L/t) 2^(Σ gcd(t, ℓ)) / L over the
divisors t of L. Those are too many to list. But t is an exponent for each prime, and each ring
depends on only a few of them, so the primes can be summed out one at a time.
"""

import math
from collections import Counter
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np

from hopjax.core.inputs.checks import require
from hopjax.cycles.layout import as_lengths, prime_factors

MOST_BLOCKS = 2_000_000
_MOST_WORK = 3e9  # in products of machine words: some seconds


class _Table(NamedTuple):
    """A number for each combination of the exponents of `primes`, which are in order."""

    primes: tuple[int, ...]
    values: np.ndarray


def count_attractors(lengths: Iterable[int], aperiodic: bool = False) -> int:
    """The number of cycles, fixed points included; or of those with every ring's word aperiodic.

    For many long rings with many shared factors the full count is out of reach, and is refused.

    By Burnside's lemma it is the mean over t of 2 to the power Σ gcd(t, length).

    Args:
        lengths: the blocks in each ring, such as `network.lengths`.
    """
    rings = _as_rings(lengths)
    if aperiodic:
        words = math.prod(_aperiodic_words(length) ** copies for length, copies in rings.items())
        return words // math.lcm(*rings)
    exponents: Counter[int] = reduce(Counter.__or__, map(prime_factors, rings))
    order = _elimination_order(rings, exponents)
    tables = [_fixed_words(length, copies, exponents) for length, copies in rings.items()]
    for prime in order:
        top = exponents[prime]
        totients = [prime ** (top - k - 1) * (prime - 1) for k in range(top)] + [1]
        involved = [table for table in tables if prime in table.primes]
        involved.sort(key=lambda table: table.values.size)
        product = reduce(_multiply, involved, _Table((prime,), np.array(totients, object)))
        summed = np.asarray(product.values.sum(product.primes.index(prime)), object)
        tables = [table for table in tables if prime not in table.primes]
        tables.append(_Table(tuple(p for p in product.primes if p != prime), summed))
    return math.prod(table.values.item() for table in tables) // math.lcm(*rings)


def count_bounds(lengths: Iterable[int]) -> tuple[int, int]:
    """Limits on `count_attractors` for any ring lengths, which are close when all rings are long.

    A state with ring periods e lies on a cycle no longer than L, and no shorter than L Π e/ℓ.
    """
    rings = _as_rings(lengths)
    lcm, states = math.lcm(*rings), 2 ** sum(rings.elements())
    weighted = math.prod(
        sum(_aperiodic_words(e) * (length // e) for e in _divisors(length)) ** copies
        for length, copies in rings.items()
    )
    return -(-states // lcm), min(weighted // lcm, states)


def _as_rings(lengths: Iterable[int]) -> Counter[int]:
    checked = as_lengths(lengths)
    require(
        sum(checked) <= MOST_BLOCKS,
        f"Counts are given for up to {MOST_BLOCKS:,} blocks. Beyond that, ln(count) is close to "
        "blocks × ln 2 − ln lcm(lengths).",
    )
    return Counter(checked)


def _divisors(number: int) -> list[int]:
    small = [d for d in range(1, math.isqrt(number) + 1) if number % d == 0]
    return sorted({*small, *(number // d for d in small)})


def _aperiodic_words(length: int) -> int:
    """Σ μ(d) 2^(length/d): the length times the number of Lyndon words."""
    factored = ((d, prime_factors(d)) for d in _divisors(length))
    return sum((-1) ** len(f) << length // d for d, f in factored if f.total() == len(f))


def _fixed_words(length: int, copies: int, exponents: Counter[int]) -> _Table:
    """How many words on these rings a shift by t leaves alone: 2^gcd(t, length) for each."""
    own = dict(sorted(prime_factors(length).items()))
    powers = [p ** np.minimum(np.arange(exponents[p] + 1), a) for p, a in own.items()]
    return _Table(tuple(own), 1 << (copies * reduce(np.multiply.outer, powers)).astype(object))


def _multiply(first: _Table, second: _Table) -> _Table:
    primes = tuple(sorted({*first.primes, *second.primes}))
    left, right = (
        table.values[tuple(slice(None) if p in table.primes else None for p in primes)]
        for table in (first, second)
    )
    return _Table(primes, left * right)


def _elimination_order(rings: Counter[int], exponents: Counter[int]) -> list[int]:
    """Largest primes first, since few others share their rings. Refuses if it costs too much."""
    tables = [(set(prime_factors(length)), length * copies) for length, copies in rings.items()]
    order, work = sorted(exponents, reverse=True), 0.0
    for prime in order:
        involved = [table for table in tables if prime in table[0]]
        primes = set().union(*(table[0] for table in involved))
        bits = sum(table[1] for table in involved)
        entries = math.prod(exponents[p] + 1 for p in primes)
        work += entries * (50 * len(involved) + (bits / 100) ** 1.6)
        require(
            work <= _MOST_WORK,
            "These ring lengths share too many factors for an exact count of all cycles. "
            "Use hj.cycles.count_bounds(lengths), or aperiodic=True.",
        )
        tables = [table for table in tables if prime not in table[0]] + [(primes - {prime}, bits)]
    return order
