"""Rest is judged for each unit on its own scale, and every test of it agrees."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import brentq

import hopjax as hj
from hopjax.continuous import Euler, GradedNetwork, steady_state
from tests.helpers import KEY

PAIR_AND_ONE = [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def root(gain):
    return brentq(lambda u: np.tanh(gain * u) - u, 0.1, 2)


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", [None, Euler(0.3)], ids=["adaptive", "euler"])
@pytest.mark.parametrize(("gain", "large"), [(1.2, 1e4), (1.5, -3e6)])
def test_a_large_potential_does_not_hide_a_moving_one(dynamics, gain, large):
    network = GradedNetwork(PAIR_AND_ONE, [0, 0, large], gain=gain)
    starts = [[0.1, 0.1, large], [1e-6, 1e-6, large]]
    expected = np.tile([root(gain), root(gain), large], (2, 1))
    np.testing.assert_allclose(steady_state(network, starts, dynamics), expected, rtol=2e-3)


def test_neither_a_low_gain_nor_a_short_step_passes_for_rest():
    shallow = hj.recall(GradedNetwork([[0.0]], 1, gain=1e-3), [0.0], Euler(0.5))
    assert shallow.converged and shallow.state[0] == pytest.approx(1, abs=1e-3)
    assert not hj.recall(GradedNetwork([[0.0]], 2), [1.0], Euler(1e-9), max_steps=5).converged


@pytest.mark.parametrize(("centre", "others"), [(1e4, []), (-3e3, []), (1e4, [[0]]), (0, [[1e6]])])
def test_a_memory_far_from_the_origin_comes_all_the_way_to_rest(centre, others):
    memory = hj.modern.Memory([[centre - 1], [centre + 1], *others], 1.5, score="distance")
    result = hj.recall(memory, [centre + 0.125])
    assert result.converged and result.state[0] == pytest.approx(centre + root(1.5), abs=3e-3)


class Rates(hj.Network):
    n_units = 3

    def as_states(self, values, name="states"):
        return jnp.asarray(values, float)

    def accepts(self, states):
        return jnp.isfinite(states).all(-1)

    def fields(self, states):
        return jnp.stack([jnp.tanh(1.2 * states[:, 0]), states[:, 1], 0 * states[:, 2]], axis=1)


class Relaxing(hj.Dynamics):
    def step(self, network, carry, index, key):
        return hj.Carry(carry.states + 0.1 * (network.fields(carry.states) - carry.states))

    def outlook(self, steps, has_key):
        return hj.Outlook()


def test_a_custom_network_rests_unit_by_unit_though_one_decays_to_zero():
    result = hj.recall(Rates(), [0.1, 1e6, 1], Relaxing())
    assert result.converged
    np.testing.assert_allclose(result.state, [root(1.2), 1e6, 0], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("tie", ["up", "keep"])
@pytest.mark.parametrize(
    ("build", "n_units", "step"),
    [
        (hj.DenseNetwork, 60, 0.1),
        (hj.DenseNetwork, 301, 1 / 3),
        (hj.SparseNetwork.from_matrix, 60, 0.1),
    ],
)
def test_rounded_weights_give_the_ends_of_the_integers_that_they_stand_for(
    build, n_units, step, tie
):
    upper = np.triu(np.random.default_rng(0).integers(-3, 4, (n_units, n_units)), 1)
    cues, dynamics = hj.patterns.random(KEY, 500, n_units), hj.Asynchronous(tie=tie)
    exact, rounded = build(upper + upper.T), build(step * (upper + upper.T))
    ends = hj.recall(rounded, cues, dynamics, key=KEY)
    assert ends.converged.all() and hj.measure.stability(rounded, ends.state, dynamics).all()
    np.testing.assert_array_equal(ends.state, hj.recall(exact, cues, dynamics, key=KEY).state)


@pytest.mark.parametrize("build", [hj.DenseNetwork, hj.SparseNetwork.from_matrix])
def test_a_small_field_is_no_tie_where_float_sums_are_exact(build):
    network = build(np.float32([[2**21, -(2**21) - 0.5], [0, 1]]))
    assert hj.run(network, [1, 1], hj.Synchronous(), steps=1).state.tolist() == [-1, 1]


def test_numbers_that_hardware_reads_as_zero_are_right_or_refused():
    with pytest.raises(ValueError, match="read them as zero"):
        hj.DenseNetwork([[0, 1e-40], [1e-40, 0]])
    hj.DenseNetwork([[1, 1e-40], [1e-40, 1]])
    assert hj.recall(hj.DenseNetwork([[0]], -1e-40), [1], key=KEY).state.tolist() == [-1]


@pytest.mark.parametrize("n_units", [1, 2, 3])
@pytest.mark.parametrize("rectified", [False, True])
def test_a_tiny_dense_memory_has_finite_fields_at_the_highest_power(n_units, rectified):
    memory, ones = hj.modern.DenseMemory(np.ones(n_units), 100, rectified), np.ones(n_units)
    other = (n_units - 2) / n_units
    expected = n_units / 200 * (1 - (max(other, 0) if rectified else other) ** 100)
    np.testing.assert_allclose(memory.fields(ones), expected, rtol=1e-5, atol=1e-30)


@pytest.mark.slow
@pytest.mark.parametrize("n_units", [2000, 16384])
def test_a_traced_projection_holds_patterns_that_differ_in_a_unit_or_two(n_units):
    x = np.asarray(hj.patterns.random(KEY, 5, n_units)).repeat(3, axis=0)
    x[1::3, 0] *= -1
    x[2::3, 1:3] *= -1
    assert jax.jit(lambda x: hj.classic.projection(x).stable)(x).all()
