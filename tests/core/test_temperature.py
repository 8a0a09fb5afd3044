"""Each thermal dynamics samples its own exact distribution; schedules are followed."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import hopjax as hj
from tests import reference
from tests.helpers import KEY, Blocked

WEIGHTS = np.array([[0, 2, -1, 1], [2, 0, 1, -2], [-1, 1, 0, 1], [1, -2, 1, 0]])
BIAS, SCALE, TEMPERATURE = np.array([0.3, 0, -0.2, 0.1]), 0.25, 0.8
STATES = reference.all_states(4)


def boltzmann():
    energies = [reference.energy(SCALE * WEIGHTS, BIAS, state) for state in STATES]
    return np.exp(-np.array(energies) / TEMPERATURE)


def little():
    fields = SCALE * STATES @ WEIGHTS + BIAS
    return np.exp(STATES @ BIAS / TEMPERATURE) * np.cosh(fields / TEMPERATURE).prod(1)


def p_value(states, weights):
    counts = np.bincount((np.asarray(states) > 0) @ [8, 4, 2, 1], minlength=16)
    return stats.chisquare(counts, weights / weights.sum() * len(states)).pvalue


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dynamics", "dtype", "own_keys"),
    [
        (hj.Asynchronous(temperature=TEMPERATURE), int, False),
        (hj.Asynchronous("sequential", TEMPERATURE), float, True),
        (Blocked(temperature=TEMPERATURE), float, False),
        (hj.Synchronous(TEMPERATURE), int, False),
        (hj.Synchronous(TEMPERATURE), float, True),
    ],
)
def test_samples_follow_their_own_law_and_not_the_other(dynamics, dtype, own_keys):
    network, n = hj.DenseNetwork(WEIGHTS.astype(dtype), BIAS, SCALE), 30_000
    key = jax.random.split(KEY, n) if own_keys else KEY
    states = hj.run(network, np.ones((n, 4)), dynamics, steps=40, key=key).state
    own, other = (
        (little, boltzmann) if isinstance(dynamics, hj.Synchronous) else (boltzmann, little)
    )
    assert p_value(states, own()) > 1e-4
    assert p_value(states, other()) < 1e-20


@pytest.mark.slow
@pytest.mark.parametrize("kind", [hj.Asynchronous, hj.Synchronous])
def test_a_cue_with_its_own_key_does_as_it_would_alone(kind):
    network, keys = hj.DenseNetwork(np.zeros((40, 40))), jax.random.split(KEY, 3)
    together = hj.run(network, np.ones(40), kind(temperature=1), steps=2, key=keys).state
    alone = hj.run(network, np.ones(40), kind(temperature=1), steps=2, key=keys[2]).state
    assert_array_equal(together[2], alone)
    assert not np.array_equal(together[1], alone)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [hj.Asynchronous, hj.Synchronous])
def test_recall_never_stops_while_heat_is_to_come(kind):
    network, ones = hj.classic.hebbian(np.ones(30)), np.ones((2, 30))
    barely_warm = hj.recall(network, ones, kind(temperature=1e-3), key=KEY, max_steps=9)
    assert_array_equal(barely_warm.state, ones)
    assert barely_warm.steps.tolist() == [9, 9]
    assert (barely_warm.status == hj.Status.STEP_LIMIT.value).all()

    late_heat = kind(temperature=lambda step: jnp.where(step < 8, 0.0, 100.0))
    result = hj.recall(network, ones, late_heat, key=KEY, max_steps=9)
    assert result.steps.tolist() == [9, 9]
    assert not result.converged.any()
    assert (result.state != 1).any(1).all()


@pytest.mark.slow
@pytest.mark.parametrize("length", [20, 41], ids=["would end below zero", "would end above"])
def test_recall_settles_once_a_schedule_has_ended(length):
    network = hj.classic.hebbian(np.ones(30))
    with jax.numpy_dtype_promotion("standard"):
        annealing = hj.Asynchronous(temperature=optax.linear_schedule(2.0, 0.0, length))
        result = hj.recall(network, np.ones((8, 30)), annealing, key=KEY)
        compiled = jax.jit(lambda: hj.recall(network, np.ones((8, 30)), annealing, key=KEY))()
    assert_array_equal(compiled.steps, result.steps)
    assert result.converged.all()
    assert ((result.steps >= length) & (result.steps < length + 5)).all()
    assert_array_equal(np.abs(hj.overlap(result.state, np.ones(30))), 1)


@pytest.mark.slow
def test_vmap_over_temperatures_and_schedules_equals_a_loop():
    network = hj.DenseNetwork(WEIGHTS, BIAS, SCALE)

    def finals(temperature):
        settings = temperature, lambda step: temperature / (1 + step.astype(float))
        return [
            hj.run(network, STATES, hj.Asynchronous(temperature=t), steps=3, key=KEY).state
            for t in settings
        ]

    temperatures = jnp.array([0.0, 0.5, 3.0])
    looped = np.array([finals(temperature) for temperature in temperatures])
    assert_array_equal(np.stack(jax.vmap(finals)(temperatures), axis=1), looped)
