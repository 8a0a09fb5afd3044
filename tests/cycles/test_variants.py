"""Unequal blocks, stacked and traced attacks, layouts, and further rules for sequences."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax import cycles
from tests.helpers import KEY
from tests.reference import random_spins

LENGTHS, SIZES = (2, 3), [5, 9, 4, 7, 11]
BLOCKS = np.repeat(np.arange(5), SIZES)
FEEDS = np.array([1, 0, 4, 2, 3])[BLOCKS][:, None] == BLOCKS
RNG = np.random.default_rng(0)


@pytest.mark.slow
def test_unequal_blocks_have_their_matrix_and_turn_their_words():
    dense, sparse = cycles.dense(LENGTHS, SIZES), cycles.sparse(KEY, LENGTHS, SIZES, 3)
    assert_array_equal(dense.matrix(), FEEDS)
    drawn = np.asarray(sparse.matrix())
    assert (drawn.sum(1) == 3).all() and not drawn[~FEEDS].any()
    starts, word = random_spins(RNG, 20, 36), np.array([1, -1, 1, 1, -1])
    for network in (dense, sparse):
        plain = hj.DenseNetwork(network.matrix())
        for dynamics in (hj.Synchronous(), hj.Asynchronous("sequential")):
            ends = (hj.run(one, starts, dynamics, steps=4).state for one in (network, plain))
            assert_array_equal(*ends)
        state = cycles.encode(network, word)
        assert hj.recall(network, state).period == 6
        assert_array_equal(
            cycles.decode(network, cycles.advance(network, state, 7)), [-1, 1, -1, 1, 1]
        )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["random", "aimed"])
def test_attacks_stack_and_their_count_may_be_traced(kind):
    rings = cycles.dense(LENGTHS, SIZES)
    once = cycles.attack(KEY, rings, 2, kind, 5)
    other = cycles.attack(jax.random.key(1), rings, 1)
    twice = cycles.attack(jax.random.key(1), once, 1)
    assert_array_equal(twice.matrix(), once.matrix() + other.matrix() - rings.matrix())
    assert_array_equal(twice.attacked, once.attacked | other.attacked)

    def added(count):
        attacked = cycles.attack(KEY, rings, count, kind, 5)
        return attacked.matrix() - rings.matrix(), attacked.attacked

    matrices, attacked = map(np.asarray, jax.vmap(added)(np.arange(5)))
    for count in range(4):
        assert_array_equal(np.bincount(BLOCKS, attacked[count]), np.full(5, count))
        assert_array_equal(matrices[count].any(1), attacked[count])
    assert np.isnan(matrices[4]).all()
    assert kind == "random" or not matrices[3][~FEEDS | attacked[3]].any()


def test_any_network_is_read_on_a_layout():
    rings, word = cycles.sparse(KEY, LENGTHS, SIZES, 3), np.array([1, -1, 1, 1, -1])
    start = hj.patterns.flip(KEY, cycles.encode(rings, word), 0.2)
    plain, layout = hj.DenseNetwork(rings.matrix()), cycles.dense(LENGTHS, SIZES)
    found = cycles.distance_over_time(plain, start, word, hj.Synchronous(), steps=5, layout=layout)
    assert_array_equal(found, cycles.distance_over_time(rings, start, word, steps=5))
    assert found[0].item() == np.bincount(BLOCKS, np.asarray(start) != word[BLOCKS]).max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "length", "correlation"), [("exponential", 2000, 0), ("projection", 50, 0.5)]
)
def test_further_rules_follow_sequences_that_defeat_hebbs(rule, length, correlation):
    patterns = hj.patterns.correlated(KEY, length, 100, correlation)
    following = np.roll(patterns, -1, 0)
    assert_allclose(cycles.sequence(patterns, rule=rule).fields(patterns), following, atol=1e-3)
    assert_array_equal(
        hj.run(cycles.sequence(patterns, rule=rule), patterns[0], steps=length + 1).state,
        patterns[1],
    )
    assert (hj.run(cycles.sequence(patterns), patterns, steps=1).state != following).any(1).all()


@pytest.mark.slow
@pytest.mark.parametrize("delay", [1, 2, 7])
def test_a_delayed_sequence_holds_each_pattern_for_the_delay(delay):
    patterns = hj.patterns.random(KEY, 4, 500)
    slow, network = (
        cycles.Delayed(2 * cycles.sequence(patterns), delay),
        hj.classic.hebbian(patterns),
    )
    trace = hj.run(network, patterns[0], slow, steps=40, observe=lambda s: s).trace
    assert_array_equal(trace, patterns[np.arange(1, 41) // delay % 4])
    assert hj.recall(network, patterns[0], slow).period == 4 * delay
