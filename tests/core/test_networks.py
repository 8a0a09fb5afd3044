"""Fields, energies and overlaps are exact, whatever the dtypes."""

from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hopjax as hj
from tests import reference
from tests.helpers import KEY, Blocked
from tests.reference import random_spins, spins

EVERY_DYNAMICS = [hj.Synchronous(), hj.Asynchronous("sequential"), Blocked("sequential")]


def three_forms(patterns, **options):
    weights = reference.hebb(patterns)
    return (
        hj.classic.hebbian(patterns, **options),
        hj.DenseNetwork(weights, **options),
        hj.SparseNetwork.from_matrix(sparse.csr_array(weights), **options),
    )


@given(seed=st.integers(0, 2**31 - 1))
def test_matrix_fields_and_energy_follow_their_formulas(seed):
    rng = np.random.default_rng(seed)
    patterns, states, bias = random_spins(rng, 5, 12), random_spins(rng, 7, 12), rng.normal(size=12)
    weights = 0.3 * reference.hebb(patterns)
    for network in three_forms(patterns, scale=0.3, bias=bias):
        assert_allclose(network.matrix(), weights, rtol=1e-6)
        assert_allclose(network.fields(states), states @ weights + bias, atol=1e-5)
        energies = [reference.energy(weights, bias, state) for state in states]
        assert_allclose(hj.energy(network, states), energies, atol=1e-5)


def test_int8_sums_do_not_wrap():
    ones = np.ones(130, np.int8)
    dense = hj.DenseNetwork(reference.hebb([ones]).astype(np.int8))
    for network in (hj.classic.hebbian(ones, scale=1), dense):
        assert_array_equal(network.fields(ones), np.full(130, 129))


@pytest.mark.slow
def test_fields_of_similar_patterns_are_exact():
    patterns = hj.patterns.correlated(KEY, 205, 2048, 0.5)
    expected = np.asarray(patterns[:4]) @ reference.hebb(patterns)
    assert np.abs(expected).max() > 100_000
    assert_array_equal(hj.classic.hebbian(patterns, scale=1).fields(patterns[:4]), expected)


def test_the_default_scale_keeps_every_sign_and_tie():
    rng = np.random.default_rng(0)
    patterns, states = random_spins(rng, 10, 100), random_spins(rng, 500, 100)
    whole, network = states @ reference.hebb(patterns), hj.classic.hebbian(patterns)
    assert (whole == 0).any()
    assert_array_equal(np.sign(network.fields(states)), np.sign(whole))
    assert_array_equal(hj.run(network, states, hj.Synchronous(), steps=1).state > 0, whole >= 0)


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32])
def test_weights_past_tf32_keep_their_last_bit(dtype):
    network = hj.DenseNetwork(np.array([[2048, -2049], [0, 0]], dtype))
    assert network.fields(spins("++"))[0] == -1


@pytest.mark.parametrize("dtype", [np.int64, np.float64])
@pytest.mark.parametrize("dynamics", EVERY_DYNAMICS)
def test_weights_past_float32_keep_their_last_bit(dtype, dynamics):
    network = hj.DenseNetwork(np.array([[0, 2**25, -(2**25) - 1], [0, 1, 0], [0, 0, 1]], dtype))
    assert hj.run(network, spins("+++"), dynamics, steps=1).state.tolist() == [-1, 1, 1]


@pytest.mark.parametrize("tie", ["up", "down", "keep"])
def test_a_bias_that_cancels_scaled_weights_is_a_tie(tie):
    # Unit i feels i / 100 from unit 0, and a bias of −i / 100.
    weights = np.zeros((100, 100), int)
    weights[:, 0] = np.arange(100)
    network = hj.DenseNetwork(weights, bias=-np.arange(100) / 100, scale=0.01)
    state = np.resize(spins("+-"), 100)
    expected = {"up": 1, "down": -1, "keep": state}[tie]
    assert_array_equal(hj.run(network, state, hj.Synchronous(tie=tie), steps=1).state, expected)


def test_energies_of_many_tiny_states_are_right():
    """Some releases of XLA get thousands of `vmap(lambda s: sum((X @ s) ** 2))` wrong here."""
    patterns, states = spins("+-+", "++-"), random_spins(np.random.default_rng(0), 40_000, 3)
    whole = -0.5 * np.einsum("ci,ij,cj->c", states, reference.hebb(patterns), states)
    floats = hj.DenseNetwork(np.float32(reference.hebb(patterns)))
    projection = hj.classic.projection(patterns)
    projected = -0.5 * np.einsum("ci,ij,cj->c", states, np.asarray(projection.matrix()), states)
    cases = [(network, whole) for network in (*three_forms(patterns, scale=1), floats)]
    for network, expected in [*cases, (projection, projected)]:
        assert_allclose(hj.energy(network, states), expected, atol=1e-5)
        mapped = jax.jit(jax.vmap(hj.energy, (None, 0)))(network, np.float32(states))
        assert_allclose(mapped, expected, atol=1e-5)


@pytest.mark.parametrize("n", [41, 47, 100])
def test_overlap_is_the_nearest_float_to_the_exact_share(n):
    states = np.where(np.tri(n + 1, n, -1), 1, -1)
    exact = [np.float32(Fraction(int(state.sum()), n)) for state in states]
    assert_array_equal(jax.jit(hj.overlap)(states, np.ones(n)), exact)
    assert hj.overlap(states.reshape(-1, 1, n), states[:3]).shape == (n + 1, 1, 3)


def test_energy_refuses_asymmetric_weights_or_gives_nan_when_traced():
    weights = np.array([[0, 1], [-1, 0]])
    for network in (hj.DenseNetwork(weights), hj.SparseNetwork.from_matrix(weights)):
        with pytest.raises(ValueError, match="not symmetric"):
            hj.energy(network, spins("++"))
        with pytest.raises(ValueError, match="not symmetric"):
            hj.run(network, spins("++"), steps=1, key=KEY, observe=network.energy)
        assert np.isnan(jax.jit(hj.energy)(network, spins("++")))


def test_repeated_sparse_edges_add_up_before_symmetry_is_judged():
    network = hj.SparseNetwork([0, 0, 1], [1, 1, 0], np.int8([100, 100, 100]), 2)
    assert network.matrix().tolist() == [[0, 200], [100, 0]]
    assert not network.is_symmetric()
    assert hj.energy(hj.SparseNetwork([0, 0, 1], [1, 1, 0], [1, 2, 3], 2), spins("++")) == -3


def test_a_sparse_network_may_have_no_edges_or_traced_ones():
    lonely = hj.SparseNetwork.from_matrix(np.zeros((3, 3)), bias=[1, -1, 1])
    assert hj.recall(lonely, spins("---"), key=KEY).state.tolist() == [1, -1, 1]
    assert hj.energy(lonely, spins("+-+")) == -3

    def recall(source):
        network = hj.SparseNetwork(jnp.array([0]), source[None], [-1], 3)
        return hj.recall(network, spins("++-"), hj.Asynchronous("sequential", tie="keep"))

    result = jax.vmap(recall)(jnp.array([1, 2, 3]))
    assert result.state[:2, 0].tolist() == [-1, 1]
    assert result.status[2] == hj.Status.INVALID.value


def test_a_network_does_not_change_with_the_array_it_was_made_from():
    weights, patterns = np.ones((64, 64), np.float32), np.ones((64, 64), np.int8)
    networks = hj.DenseNetwork(weights), hj.classic.hebbian(patterns)
    weights[0], patterns[:, 0] = -1, -1
    assert [network.matrix()[0, 1] for network in networks] == [1, 1]
