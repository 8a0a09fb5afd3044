"""`input=` is a bias that may differ by cue and by step."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax.core.backend import parallel
from tests import reference
from tests.helpers import KEY, Blocked, assert_same
from tests.models import BIAS, CUES, REALS, RUNS, Delayed, N, W, X, rings

INPUTS = np.random.default_rng(2).integers(-3, 4, (4, 5, N))  # step, cue, unit


@pytest.mark.slow
@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize("kind", [hj.Asynchronous, Blocked])
def test_an_input_for_each_cue_and_step_equals_the_plain_loop(kind, fast):
    network, pulses = hj.DenseNetwork(W, 0.01 * BIAS, scale=0.01), jnp.asarray(0.01 * INPUTS)
    with hj.fast_paths(fast or kind is Blocked):
        ends = hj.run(network, CUES, kind("sequential"), steps=4, input=lambda t: pulses[t]).state
    for cue, state in enumerate(CUES):
        for inputs in INPUTS:
            state = reference.sweep(W, BIAS + inputs[cue], state, range(N))
        assert_array_equal(ends[cue], state)


@pytest.mark.slow
@pytest.mark.parametrize(
    "dynamics", [hj.Asynchronous(temperature=1), hj.Synchronous(), hj.Alternating(), Delayed()]
)
def test_a_constant_input_is_a_bias(dynamics):
    biased, bare = (hj.BipartiteNetwork(W[:10, :14], bias) for bias in (BIAS, None))
    expected = hj.recall(biased, CUES, dynamics, key=KEY, max_steps=40)
    assert_same(hj.recall(bare, CUES, dynamics, key=KEY, max_steps=40, input=BIAS), expected)
    carried = hj.with_input(bare, BIAS)
    assert_array_equal(hj.energy(carried, CUES), hj.energy(biased, CUES))
    assert_same(hj.recall(carried, CUES, dynamics, key=KEY, max_steps=40), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RUNS if name not in ("cooling", "asynchronous")])
def test_every_dynamics_feels_each_cues_own_input(name):
    network, states, dynamics = RUNS[name]()
    inputs, keys = 2.0 * np.resize(INPUTS, (5, network.n_units)), jax.random.split(KEY, 5)
    together = hj.run(network, states, dynamics, steps=2, key=keys, input=inputs).state
    alone = hj.run(network, states[3], dynamics, steps=2, key=keys[3], input=inputs[3]).state
    assert_allclose(together[3], alone, atol=1e-4)
    assert not np.allclose(alone, hj.run(network, states[3], dynamics, steps=2, key=keys[3]).state)


def test_threads_give_each_cue_its_own_input(monkeypatch):
    monkeypatch.setattr(parallel, "n_cores", lambda: 3)
    cues = hj.patterns.random(KEY, 101, 500)
    network = hj.classic.hebbian(cues[:3])
    assert_array_equal(hj.recall(network, cues, key=KEY, input=-5 * cues).state, -cues)


@pytest.mark.slow
def test_recall_waits_for_the_input_to_stop_changing():
    x = hj.patterns.random(KEY, 2, 200)
    network, push = hj.classic.hebbian(x), 3 * x[1]
    pulse = hj.recall(network, x[0], key=KEY, input=lambda step: jnp.where(step == 20, push, 0))
    assert pulse.converged and pulse.steps == 21 and (pulse.state == x[1]).all()
    ramp = hj.recall(network, x[0], key=KEY, input=lambda step: 1e-6 * step.astype(float))
    assert ramp.status == hj.Status.STEP_LIMIT.value


def test_the_step_of_an_input_goes_on_when_a_run_is_continued():
    def run(start, steps):
        wave = lambda step: jnp.where(step % 3 == 0, 9.0, -9.0)  # noqa: E731
        return hj.run(rings(), start, steps=steps, input=wave, observe=lambda s: s[0, 0])

    assert run(run(CUES, 2), 4).trace.tolist() == [-1, 1, -1, -1]


def test_inputs_add_batch_axes_and_have_a_gradient():
    leak = hj.continuous.GradedNetwork(np.zeros((2, 2)), resistance=3)

    def rest(inputs):
        return hj.recall(
            leak, np.zeros(2), hj.continuous.Euler(1), input=inputs, max_steps=60
        ).state

    inputs = jnp.array([[1.0, 2], [3, 4], [5, 6]])
    assert_allclose(rest(inputs), 3 * inputs, rtol=1e-3)
    assert_allclose(jax.grad(lambda inputs: rest(inputs).sum())(inputs), 3, rtol=1e-3)


def test_a_modern_memory_adds_the_input_to_its_update():
    memory = hj.modern.Memory(X, 0.1)
    assert_allclose(
        hj.run(memory, REALS, steps=1, input=0.5).state, memory.retrieve(REALS) + 0.5, atol=1e-6
    )


def test_a_networks_own_methods_feel_the_input():
    class Doubling(hj.DenseNetwork):
        def twice(self, states):
            return 2 * self.fields(states)

    driven = hj.with_input(Doubling(W), BIAS)
    assert_array_equal(driven.twice(CUES), 2 * (CUES @ W.T + BIAS))
    assert_array_equal(driven.weights, W)


def test_bad_inputs_are_refused_or_mark_their_cue():
    network, dynamics = hj.DenseNetwork(W), hj.Synchronous()
    for bad, message in (
        (np.ones(7), "last axis"),
        (np.ones((3, N)), "one for each"),
        (np.nan, "NaN"),
    ):
        with pytest.raises(ValueError, match=message):
            hj.run(network, CUES, dynamics, steps=2, input=bad)
    spoiled = jnp.zeros((5, 1)).at[2].set(jnp.nan)
    result = hj.run(network, CUES, dynamics, steps=3, input=lambda t: jnp.where(t == 1, spoiled, 0))
    assert (result.status == hj.Status.INVALID.value).tolist() == [0, 0, 1, 0, 0]
