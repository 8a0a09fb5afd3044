import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import hadamard
from sklearn.datasets import load_digits

import hopjax as hj
from tests import reference
from tests.helpers import KEY
from tests.reference import random_spins, spins

seeds = st.integers(0, 2**31 - 1)


def held(network, patterns, dynamics=None):
    return hj.recall(
        network, patterns, dynamics or hj.Synchronous(), max_steps=0
    ).converged.tolist()


@pytest.mark.parametrize("n_patterns", [1, 32, 70, 3073])
def test_hebbian_equals_the_sum_of_outer_products(n_patterns):
    patterns = random_spins(np.random.default_rng(0), n_patterns, 9)
    assert_array_equal(hj.classic.hebbian(patterns, scale=1).matrix(), reference.hebb(patterns))
    assert_allclose(hj.classic.hebbian(patterns).matrix(), reference.hebb(patterns) / 9, rtol=1e-6)


def test_a_traced_count_stores_only_the_first_patterns():
    patterns, counts = random_spins(np.random.default_rng(1), 40, 11), np.array([1, 33, 40])

    def matrix_and_fields(count):
        network = hj.classic.hebbian(patterns, scale=1, count=count)
        return network.matrix(), network.fields(patterns)

    matrices, fields = jax.vmap(matrix_and_fields)(counts)
    assert_array_equal(matrices, [reference.hebb(patterns[:count]) for count in counts])
    assert_array_equal(fields, patterns @ np.asarray(matrices))


@pytest.mark.parametrize("rule", [hj.classic.hebbian, hj.classic.projection])
def test_adding_patterns_equals_storing_them_at_once(rule):
    both = spins("+-+-+", "++--+", "+++++")
    assert_array_equal(hj.add_patterns(rule(both[0]), both[1:]).matrix(), rule(both).matrix())


def test_adding_to_a_counted_network_leaves_unstored_patterns_out():
    patterns = spins("+-+-", "++++", "++--")
    network = hj.add_patterns(hj.classic.hebbian(patterns[:2], scale=1, count=1), patterns[2])
    assert_array_equal(network.matrix(), reference.hebb(patterns[::2]))


def test_hebb_holds_only_the_first_of_three_close_patterns():
    patterns = spins("++++++", "+++++-", "++++-+")
    assert held(hj.classic.hebbian(patterns), patterns) == [True, False, False]


@pytest.mark.parametrize("shape", [(5, 23), (12, 7)])
@given(seed=seeds)
def test_projection_equals_the_pseudoinverse_with_repeats(shape, seed):
    patterns = random_spins(np.random.default_rng(seed), *shape)
    patterns[1], patterns[2] = patterns[0], -patterns[0]
    expected = np.linalg.pinv(patterns.astype(float), rtol=1e-10) @ patterns
    np.fill_diagonal(expected, 0)
    for rule in (hj.classic.projection, jax.jit(hj.classic.projection)):
        assert_allclose(rule(patterns).matrix(), expected, atol=1e-5)


def test_projection_tells_large_near_copies_from_true_copies():
    patterns = np.tile(random_spins(np.random.default_rng(2), 16_384), (12, 1))
    patterns[1, :2] *= -1
    patterns[2, 7] *= -1
    patterns[3, 0] *= -1
    network = hj.classic.projection(patterns)
    assert np.asarray(network.basis).any(1).sum() <= 4
    assert hj.measure.stability(network, patterns).all()


@pytest.mark.slow
@pytest.mark.parametrize("tie", ["up", "down", "keep"])
def test_projection_of_orthogonal_patterns_breaks_ties_as_hebb_does(tie):
    patterns, cues = hadamard(16)[[3, 5, 6, 9]], reference.all_states(16)
    by_projection, by_hebb = (
        hj.recall(rule(patterns), cues[::77], hj.Asynchronous(tie=tie), key=KEY)
        for rule in (hj.classic.projection, hj.classic.hebbian)
    )
    assert by_projection.converged.all()
    assert_array_equal(by_projection.state, by_hebb.state)


@pytest.mark.slow
def test_digits_defeat_hebb_but_not_projection():
    digits = load_digits().data[:10] > 7
    assert not any(held(hj.classic.hebbian(digits), digits))
    network, (noise, orders) = hj.classic.projection(digits), jax.random.split(KEY)
    assert all(held(network, digits))
    cues = hj.patterns.flip(noise, np.broadcast_to(digits, (1000, 10, 64)), 0.1)
    result = hj.recall(network, cues, key=jax.random.split(orders, (1000, 10)))
    assert 0.96 <= ((np.asarray(result.state) > 0) == digits).all(-1).mean() <= 0.985


@pytest.mark.slow
def test_basins_shrink_with_load():
    k1, k2, k3 = jax.random.split(KEY, 3)
    patterns = hj.patterns.random(k1, 120, 1000)
    cues = hj.patterns.flip(k2, patterns[:20], 0.38)
    light, heavy = (
        np.diag(hj.overlap(hj.recall(network, cues, key=k3).state, patterns[:20])).mean()
        for network in (hj.classic.hebbian(patterns, count=count) for count in (20, 120))
    )
    assert light > 0.95 and heavy < 0.6
