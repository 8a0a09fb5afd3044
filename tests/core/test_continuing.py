"""Runs cut in two, observers and their timing, and dynamics with a memory."""

import dataclasses
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax.core.running import short
from tests.helpers import KEY, assert_same
from tests.models import CUES, RUNS, Delayed, X, own_keys

HEBB, WARM = hj.classic.hebbian(X), hj.Asynchronous(temperature=0.8)


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_run_cut_in_two_equals_the_whole_and_observing_changes_nothing(name, monkeypatch):
    network, states, dynamics = RUNS[name]()
    whole = hj.run(network, states, dynamics, steps=6, key=KEY)
    half = hj.run(network, states, dynamics, steps=3, key=KEY)
    assert not np.array_equal(half.state, whole.state)
    assert_same(hj.run(network, half, dynamics, steps=3, key=KEY), whole, atol=1e-5)
    monkeypatch.setattr(short, "OPERATIONS_A_SECOND", 0)  # so that it runs in slices
    seen = hj.run(network, states, dynamics, steps=6, key=KEY, observe=lambda states: states)
    assert_same(dataclasses.replace(seen, trace=None), whole, atol=1e-5)
    assert_allclose(seen.trace[2], half.state, atol=1e-5)


def test_runs_continue_under_jit_vmap_and_scan():
    def pieces(key):
        first = hj.run(HEBB, CUES, WARM, steps=2, key=key)
        more = lambda result, _: (hj.run(HEBB, result, WARM, steps=2, key=key), None)  # noqa: E731
        return jax.lax.scan(more, first, length=2)[0]

    keys = own_keys(3)
    results = jax.jit(jax.vmap(pieces))(keys)
    assert_same(
        jax.tree.map(lambda a: a[1], results), hj.run(HEBB, CUES, WARM, steps=6, key=keys[1])
    )


@pytest.mark.slow
def test_recall_continues_and_an_invalid_cue_stays_so():
    cues = np.where(np.arange(5)[:, None] == 1, 7, CUES)
    settle = jax.jit(
        lambda cues, steps: hj.recall(HEBB, cues, key=KEY, max_steps=steps), static_argnums=1
    )
    result = hj.recall(HEBB, jax.tree.map(np.asarray, settle(CUES, 1)), key=KEY)
    assert_same(result, settle(CUES, 50))
    assert_same(settle(settle(cues, 1), 50), settle(cues, 50))


def in_slices(function):
    with mock.patch.object(short, "OPERATIONS_A_SECOND", 0):
        return function()


@pytest.mark.slow
@pytest.mark.parametrize("call", [in_slices, lambda f: jax.jit(f)()], ids=["slices", "jit"])
@pytest.mark.parametrize(("burn_in", "every"), [(0, 1), (3, 4), (5, 1), (0, 7), (17, 2)])
def test_observations_follow_burn_in_and_every(burn_in, every, call):
    def observe(states, step):
        return {"step": step, "sums": states.sum(-1), "up": states[0, 0] > 0}

    def run(**timing):
        return hj.run(HEBB, CUES, WARM, steps=17, key=KEY, observe=observe, **timing).trace

    everything = run()
    assert_array_equal(everything["step"], np.arange(17))
    expected = jax.tree.map(lambda trace: trace[burn_in + every - 1 :: every], everything)
    assert_same(call(lambda: run(burn_in=burn_in, every=every)), expected)
    if burn_in < 17:
        means = call(lambda: run(burn_in=burn_in, every=every, average=True))
        for name, trace in expected.items():
            assert_allclose(means[name], np.mean(np.asarray(trace), 0), rtol=1e-6)


def test_a_long_average_loses_no_digits():
    lone, tenth = hj.DenseNetwork([[1]]), lambda states: 0.1 * states.astype(float)
    result = hj.run(lone, [1], hj.Synchronous(), steps=2_000_000, observe=tenth, average=True)
    assert_allclose(result.trace, [0.1], rtol=3e-7)


def test_an_average_has_a_gradient():
    def mean(start):
        leak, euler = hj.continuous.GradedNetwork([[0.0]]), hj.continuous.Euler(0.5)
        timing = {"burn_in": 1, "every": 2, "average": True}
        return hj.run(leak, start, euler, steps=6, observe=jnp.sum, **timing).trace

    assert_allclose(jax.grad(mean)(jnp.ones(1)), [(2**-3 + 2**-5) / 2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"every": 0}, "every must be"),
        ({"burn_in": 5}, "only 4"),
        ({"every": 5, "average": True}, "only 4"),
        ({"average": True, "observe": None}, "Pass observe="),
        ({"observe": lambda states, time: time}, "named step and memory"),
    ],
)
def test_bad_timing_is_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hj.run(HEBB, CUES, steps=4, key=KEY, **{"observe": jnp.sum} | options)


def test_a_parameter_with_a_default_is_the_observers_own():
    assert hj.run(HEBB, CUES, steps=1, key=KEY, observe=lambda s, step=7: step).trace == 7


SEQUENCE = hj.patterns.random(KEY, 4, 400)


@pytest.mark.slow
@pytest.mark.parametrize("batch", [(), (1,), (2,), (2, 2)])
def test_a_memory_is_continued_and_observed_in_the_batchs_shape(batch):
    network, cues = (
        hj.cycles.sequence(SEQUENCE),
        SEQUENCE[: int(np.prod(batch))].reshape(*batch, -1),
    )
    whole = hj.run(network, cues, Delayed(), steps=8, observe=lambda s, memory: (s, memory))
    states, memories = whole.trace
    assert whole.memory.shape == (2, *batch, 400)
    assert_array_equal(memories[2:, 0], states[:-2])
    halves = hj.run(network, hj.run(network, cues, Delayed(), steps=4), Delayed(), steps=4)
    assert_same(halves, dataclasses.replace(whole, trace=None))


def test_a_state_that_waits_on_its_memory_is_not_at_rest():
    moving = hj.recall(hj.cycles.sequence(SEQUENCE), SEQUENCE, Delayed())
    assert (moving.status == hj.Status.CYCLE.value).all() and (moving.period == 12).all()
    cues = SEQUENCE.at[1, :40].multiply(-1)
    resting = hj.recall(hj.classic.hebbian(SEQUENCE), cues, Delayed())
    assert resting.converged.all() and resting.steps.tolist() == [0, 3, 0, 0]


class Tiring(hj.Dynamics):
    """Synchronous updates against a threshold that follows each unit's state."""

    strength: float
    stops_early = True

    def init(self, network, states):
        return hj.Carry(states, {"tiredness": jnp.zeros(states.shape), "trace": jnp.ones(3)})

    def step(self, network, carry, index, key):
        old = carry.cache["tiredness"]
        tired = hj.with_input(network, -self.strength * old)
        states = hj.Synchronous().step(tired, hj.Carry(carry.states), index, key).states
        new = old + 0.2 * (states.astype(float) - old)
        return hj.Carry(states, {"tiredness": new, "trace": 0.8 * carry.cache["trace"]})


def test_a_real_valued_memory_rests_within_rounding():
    network = hj.classic.hebbian(SEQUENCE)
    weak, strong = (hj.recall(network, SEQUENCE, Tiring(s), max_steps=300) for s in (0.3, 3.0))
    assert weak.converged.all() and (weak.steps > 50).all()
    assert_allclose(weak.memory["tiredness"], SEQUENCE, atol=1e-5)
    assert not strong.converged.any()


def test_the_memory_of_another_dynamics_is_refused():
    result = hj.run(HEBB, CUES, Delayed(), steps=1)
    with pytest.raises(ValueError, match=r"pass result\.state"):
        hj.run(HEBB, result, Tiring(1.0), steps=1)
    assert hj.run(HEBB, result, hj.Synchronous(), steps=1).memory is None


def test_a_subclass_can_take_back_the_promise_to_stop_early():
    class Kicked(hj.Synchronous):
        stops_early = False

        def step(self, network, carry, index, key):
            return hj.Carry(jnp.where(index == 5, -carry.states, carry.states))

    assert_array_equal(hj.recall(HEBB, CUES, Kicked(), max_steps=9).state, -CUES)
