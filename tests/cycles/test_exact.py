"""Counts, periods and phases equal enumeration, and hold for integers of any size."""

import itertools
import math

import jax
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hopjax as hj
from tests import reference
from tests.helpers import KEY
from tests.reference import random_spins, spins

cycles, seeds = hj.cycles, st.integers(0, 2**31 - 1)


def turn(rings):
    return tuple(ring[-1:] + ring[:-1] for ring in rings)


def walk(rings):
    cycle = [rings]
    while (rings := turn(rings)) != cycle[0]:
        cycle.append(rings)
    return cycle


@given(st.lists(st.integers(2, 8), min_size=1, max_size=4).filter(lambda sizes: sum(sizes) <= 13))
def test_counts_equal_enumeration(lengths):
    words = itertools.product(*(itertools.product([0, 1], repeat=length) for length in lengths))
    found = {min(walk(rings)) for rings in words}
    aperiodic = [rings for rings in found if all(len(walk((r,))) == len(r) for r in rings)]
    assert cycles.count_attractors(lengths) == len(found)
    assert cycles.count_attractors(lengths, aperiodic=True) == len(aperiodic)


@given(st.lists(st.integers(2, 40), min_size=1, max_size=9))
def test_counts_equal_the_sum_over_all_divisors_and_lie_within_bounds(lengths):
    lcm = math.lcm(*lengths)
    fixed = sum(
        int(sympy.totient(lcm // t)) << sum(math.gcd(t, length) for length in lengths)
        for t in sympy.divisors(lcm)
    )
    low, high = cycles.count_bounds(lengths)
    assert low <= cycles.count_attractors(lengths) == fixed // lcm <= high


def test_known_counts():
    families = [(3, 5), (4, 6), (3, 3), (2, 3, 5), (3, 4, 5)]
    assert [cycles.count_attractors(rings) for rings in families] == [32, 124, 24, 96, 192]
    assert [cycles.count_attractors(rings, True) for rings in families] == [12, 54, 12, 12, 36]
    lyndon = [1, 2, 3, 6, 9, 18, 30, 56, 99, 186, 335]
    assert [cycles.count_attractors([length], True) for length in range(2, 13)] == lyndon


def test_many_coprime_rings_are_counted_and_tangled_ones_refused():
    primes = cycles.prime_lengths(20_000)
    assert cycles.count_attractors(primes) == math.prod((2**p - 2) // p + 2 for p in primes)
    tangled = range(500, 1500)
    with pytest.raises(ValueError, match="count_bounds"):
        cycles.count_attractors(tangled)
    low, high = cycles.count_bounds(tangled)
    assert 0 <= (high - low) * 10**50 < low


@pytest.mark.slow
@given(seed=seeds, t=st.integers(-200, 200))
def test_period_phase_and_advance_equal_walking(seed, t):
    rng, lengths = np.random.default_rng(seed), (4, 6, 9, 2)
    network = cycles.dense(lengths, 3)

    def draw():
        return tuple(
            tuple(np.resize(random_spins(rng, rng.integers(1, n + 1)), n)) for n in lengths
        )

    def state(rings):
        return np.repeat(np.concatenate(rings), 3)

    cycle = walk(draw())
    assert cycles.period(network, np.concatenate(cycle[0])) == len(cycle)
    assert_array_equal(cycles.advance(network, state(cycle[0]), t), state(cycle[t % len(cycle)]))
    turned_apart = tuple(tuple(np.roll(ring, rng.integers(9))) for ring in cycle[0])
    for other in (cycle[t % len(cycle)], turned_apart, draw()):
        expected = cycle.index(other) if other in cycle else None
        assert cycles.phase(network, state(cycle[0]), state(other)) == expected
        assert cycles.on_same_cycle(network, state(cycle[0]), state(other)) == (other in cycle)


def test_the_prime_rings_to_53_and_a_leap_of_thirty_digits():
    lengths, period = list(sympy.primerange(54)), 32589158477190044730
    network, word = cycles.dense(lengths, 5), np.concatenate([np.arange(n) == 0 for n in lengths])
    assert cycles.period(network, word) == period
    start = cycles.encode(network, word)
    end = cycles.advance(network, start, 10**30)
    expected = np.concatenate([np.arange(n) == 10**30 % n for n in lengths])
    assert_array_equal(cycles.decode(network, end) > 0, expected)
    assert cycles.phase(network, start, end) == 10**30 % period
    assert cycles.period(cycles.dense([6], 1), spins("+-+-+-")) == 2


@pytest.mark.parametrize("t", [0, 1, 5, 10**30 + 1])
@given(seed=seeds)
def test_advance_from_any_state_equals_walking(t, seed):
    network = cycles.sparse(jax.random.key(seed), (2, 3), 6, 3)  # so small that many never align
    weights, state = np.asarray(network.matrix()), random_spins(np.random.default_rng(seed), 30)
    transient, period = reference.orbit(lambda s: np.sign(weights @ s), state)
    expected = state
    for _ in range(min(t, transient + (t - transient) % period)):
        expected = np.sign(weights @ expected)
    assert_array_equal(cycles.advance(network, state, t), expected)


def test_the_longest_lengths_reach_landaus_function():
    for n in range(2, 36):
        best = max(math.lcm(*parts) for parts in sympy.utilities.iterables.partitions(n))
        lengths = cycles.longest_lengths(n)
        assert math.lcm(*lengths) == best and sum(lengths) <= n and min(lengths) >= 2
    assert math.lcm(*cycles.longest_lengths(100)) == 232792560


@given(n=st.integers(6, 10**7), lengths=st.sampled_from(["random", "prime", "longest"]))
def test_the_construction_fits_its_size(n, lengths):
    network = cycles.construct(KEY, n, lengths=lengths)
    assert network.n_units <= n and network.block_size % 2 == 1
    assert n < 100 or abs(network.block_size - math.log(n) ** 2) <= 1
    assert lengths != "random" or n - network.n_units < network.block_size
