import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from tests import reference
from tests.helpers import KEY, orders_of, python
from tests.reference import random_spins, spins

seeds = st.integers(0, 2**31 - 1)
FOUR_UNITS = spins("+-+-", "++--")


def test_the_four_unit_example_flip_by_flip():
    network, cue = hj.classic.hebbian(FOUR_UNITS, scale=1), spins("+---")
    assert_array_equal(network.matrix(), -2 * np.eye(4)[::-1])
    trace = hj.trace_units(network, cue, hj.Asynchronous("sequential"))
    assert trace.unit.tolist() == [0, 1, 2, 3]
    assert trace.field.tolist() == [2, 2, -2, -2]
    assert trace.flipped.tolist() == [False, True, False, False]
    assert hj.energy(network, trace.state).tolist() == [0, -4, -4, -4]
    assert_array_equal(trace.state[-1], FOUR_UNITS[1])


def test_half_of_the_orders_reach_each_of_the_two_patterns():
    network, orders = hj.classic.hebbian(FOUR_UNITS), np.unique(orders_of(KEY, 4, 999), axis=0)
    ends = jax.vmap(lambda order: hj.recall(network, spins("+---"), hj.Asynchronous(order)))(orders)
    assert (hj.overlap(ends.state, FOUR_UNITS) == 1).sum(0).tolist() == [12, 12]


@pytest.mark.slow
@given(seed=seeds)
def test_each_flip_lowers_the_energy_by_its_field(seed):
    rng, key = np.random.default_rng(seed), jax.random.key(seed)
    patterns, cue = random_spins(rng, 5, 21), random_spins(rng, 21)
    network, weights = hj.classic.hebbian(patterns, scale=1), reference.hebb(patterns)
    trace, state = jax.device_get(hj.trace_units(network, cue, steps=3, key=key)), cue
    for visit, unit in enumerate(trace.unit):
        after = reference.sweep(weights, np.zeros(21), state, [unit])
        assert_array_equal(trace.state[visit], after)
        change = reference.energy(weights, 0, after) - reference.energy(weights, 0, state)
        assert change == -(after - state)[unit] * trace.field[visit] <= 0
        state = after
    assert_array_equal(hj.run(network, cue, steps=3, key=key).state, state)


@pytest.mark.parametrize("synchronous", [False, True])
@given(seed=seeds)
def test_periods_equal_those_found_by_remembering_every_state(synchronous, seed):
    rng = np.random.default_rng(seed)
    weights, bias, cues = rng.integers(-9, 10, (9, 9)), np.zeros(9), random_spins(rng, 6, 9)

    def step(state):
        if synchronous:
            return reference.synchronous_step(weights, bias, state, "keep")
        return reference.sweep(weights, bias, state, range(9), "keep")

    dynamics = (
        hj.Synchronous(tie="keep") if synchronous else hj.Asynchronous("sequential", 0, "keep")
    )
    result = jax.device_get(hj.recall(hj.DenseNetwork(weights), cues, dynamics))
    for cue, state in enumerate(cues):
        transient, period = reference.orbit(step, state)
        assert result.period[cue] == period
        assert result.status[cue] == (hj.Status.FIXED_POINT if period == 1 else hj.Status.CYCLE)
        assert period > 1 or result.steps[cue] == transient
        for _ in range(result.steps[cue]):
            state = step(state)
        assert_array_equal(result.state[cue], state)


@given(seed=seeds)
def test_symmetric_synchronous_updates_end_in_period_one_or_two(seed):
    rng = np.random.default_rng(seed)
    half = rng.integers(-3, 4, (30, 30))
    result = hj.recall(hj.DenseNetwork(half + half.T), random_spins(rng, 16, 30), hj.Synchronous())
    assert set(result.period.tolist()) <= {1, 2}


def test_each_cue_has_its_own_status_and_step_count():
    result = hj.recall(hj.DenseNetwork([[0, -1], [-1, 0]]), spins("+-", "--"), hj.Synchronous())
    assert result.converged.tolist() == [True, False]
    assert result.period.tolist() == [1, 2]
    assert result.steps.tolist() == [0, 2]


@pytest.mark.slow
def test_asymmetric_weights_act_from_column_to_row():
    weights = np.array([[0, 1], [-1, 0]])
    for network in (hj.DenseNetwork(weights), hj.SparseNetwork.from_matrix(weights)):
        for dynamics in (hj.Synchronous(), hj.Asynchronous("sequential")):
            assert hj.run(network, spins("++"), dynamics, steps=1).state.tolist() == [1, -1]
        result = hj.recall(network, spins("++"), key=KEY, max_steps=50)
        assert (int(result.status), result.steps, result.period) == (hj.Status.STEP_LIMIT, 50, 0)


def test_one_flipped_unit_is_restored_for_every_key():
    cue = np.ones(100)
    cue[37] = -1
    result = hj.recall(hj.classic.hebbian(np.ones(100)), cue, key=jax.random.split(KEY, 1000))
    assert (result.state == 1).all() and result.converged.all() and (result.steps == 1).all()


@pytest.mark.parametrize("dynamics", [hj.Asynchronous(), hj.Synchronous()])
def test_converged_means_no_unit_wants_to_flip_even_at_the_step_limit(dynamics):
    rng = np.random.default_rng(0)
    patterns, cues = random_spins(rng, 4, 25), random_spins(rng, 200, 25)
    for max_steps in (0, 1, 2):
        result = hj.recall(
            hj.classic.hebbian(patterns), cues, dynamics, key=KEY, max_steps=max_steps
        )
        state = np.asarray(result.state)
        still = ((state @ reference.hebb(patterns) >= 0) == (state > 0)).all(1)
        assert_array_equal(result.converged, still)
        assert result.steps.max() == max_steps
    assert 0 < still.sum() < len(still)


def test_a_zero_field_never_gives_zero():
    network = hj.classic.hebbian(spins("+++"))
    assert hj.recall(network, spins("++-"), key=KEY).state.tolist() == [1, 1, 1]
    assert hj.recall(network, spins("++-"), hj.Synchronous()).state.tolist() == [1, 1, 1]


def test_run_reports_the_step_limit_and_traces_any_pytree():
    network, cues = hj.classic.hebbian(FOUR_UNITS), np.broadcast_to(spins("+---"), (2, 3, 4))

    def observe(states):
        return {"energy": hj.energy(network, states), "overlap": hj.overlap(states, FOUR_UNITS)}

    result = hj.run(network, cues, steps=5, key=KEY, observe=observe)
    assert result.trace["overlap"].shape == (5, 2, 3, 2)
    assert_array_equal(result.trace["energy"], np.full((5, 2, 3), -1))
    assert (result.steps == 5).all() and (result.period == 0).all() and not result.converged.any()


def test_a_raw_key_is_one_key():
    network, cues = hj.DenseNetwork(np.zeros((40, 40))), np.ones((2, 40))
    typed, raw = (
        hj.run(network, cues, hj.Synchronous(1.0), steps=1, key=key).state
        for key in (jax.random.key(7), jax.random.PRNGKey(7))
    )
    assert_array_equal(typed, raw)


@pytest.mark.slow
def test_vmap_over_networks_with_an_observer_equals_a_loop():
    def trial(key, count):
        k1, k2, k3 = jax.random.split(key, 3)
        patterns = hj.patterns.random(k1, 8, 40)
        network, cues = (
            hj.classic.hebbian(patterns, count=count),
            hj.patterns.flip(k2, patterns, 0.3),
        )
        traced = hj.run(network, cues, steps=2, key=k3, observe=lambda s: hj.overlap(s, patterns))
        return hj.recall(network, cues, key=k3), traced

    keys, counts = jax.random.split(KEY, 3), np.array([1, 4, 8])
    together = jax.jit(jax.vmap(jax.vmap(trial, (None, 0)), (0, None)))(keys, counts)
    for i, j in [(0, 2), (1, 0), (2, 1)]:
        lane = jax.tree.map(lambda array, i=i, j=j: array[i, j], together)
        assert eqx.tree_equal(lane, trial(keys[i], counts[j]))


def test_samples_can_be_drawn_inside_a_loss():
    def loss(weights):
        network = hj.DenseNetwork(weights)
        samples = hj.recall(network, FOUR_UNITS, key=KEY).state
        return hj.energy(network, samples).sum()

    gradient = jax.grad(loss)(jnp.asarray(reference.hebb(FOUR_UNITS), float))
    assert_allclose(gradient, -0.5 * FOUR_UNITS.T @ FOUR_UNITS)


def test_an_observer_has_a_gradient_in_its_own_parameters():
    def total(gain):
        network, observe = hj.classic.hebbian(FOUR_UNITS), lambda s: gain * s[0].astype(float)
        return hj.run(network, FOUR_UNITS[0], steps=3, key=KEY, observe=observe).trace.sum()

    assert jax.grad(total)(2.0) == 3


@pytest.mark.slow
def test_the_cues_may_be_sharded_among_devices():
    python(
        """
import jax, numpy as np
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 2)
import hopjax as hj
key, mesh, by_cue = jax.random.key(0), jax.make_mesh((2,), ("cues",)), jax.P("cues")
network, cues = hj.classic.hebbian(hj.patterns.random(key, 2, 37)), hj.patterns.random(key, 6, 37)
sharded = jax.device_put(cues, jax.NamedSharding(mesh, by_cue))

def ends(cues):
    cooling = hj.Synchronous(lambda step: 0.0 * step)
    traced = hj.run(network, cues, cooling, steps=2, key=key, observe=network.energy).trace
    return hj.recall(network, cues, key=key).state, traced.T

mapped = jax.jit(jax.shard_map(ends, mesh=mesh, in_specs=by_cue, out_specs=by_cue))
for results in (mapped(sharded), ends(sharded)):
    jax.tree.map(np.testing.assert_array_equal, results, ends(cues))
"""
    )


@pytest.mark.slow
@pytest.mark.parametrize("n_cues", [2, 300], ids=["one thread", "several"])
def test_new_data_keys_temperatures_and_observers_do_not_compile(n_cues, compilations):
    def job(seed, temperature):
        rng, key = np.random.default_rng(seed), jax.random.key(seed)
        patterns, cues = random_spins(rng, 7, 123), random_spins(rng, n_cues, 123)
        network = hj.classic.hebbian(patterns, scale=1 / (seed + 1), count=seed + 1)
        dynamics = hj.Asynchronous(temperature=temperature)
        hj.recall(network, cues, dynamics, key=key, max_steps=seed + 3)
        hj.run(network, cues, hj.Synchronous(lambda _: temperature), steps=seed + 3, key=key)
        hj.run(
            network,
            cues,
            dynamics,
            steps=2,
            key=key,
            observe=lambda s: jax.nn.relu(jax.lax.map(network.energy, s)),
        )

    job(0, 0.0)
    assert compilations
    compilations.clear()
    job(1, 0.7)
    job(2, 2.0)
    assert not compilations


def test_an_observer_sees_the_present_values_of_what_it_closes_over():
    def observe(states):
        return factor * hj.overlap(states, target)

    network = hj.classic.hebbian(FOUR_UNITS)
    for factor, target, expected in [(1, "+-+-", 1), (1, "-+-+", -1), (2, "-+-+", -2)]:  # noqa: B007
        target = spins(target)
        result = hj.run(network, FOUR_UNITS[0], hj.Synchronous(), steps=1, observe=observe)
        assert result.trace[0] == expected


class Line(hj.Network):
    """Real-valued states, to show that the driver assumes no spins."""

    slope: jax.Array
    n_units = 1

    def fields(self, states):
        return self.slope * states

    def as_states(self, values, name="states"):
        return jnp.asarray(values, float)

    def accepts(self, states):
        return jnp.isfinite(states).all(-1)


class Iterate(hj.Dynamics):
    def step(self, network, carry, index, key):
        return hj.Carry(network.fields(carry.states))

    def outlook(self, steps, has_key):
        return hj.Outlook()


def test_the_driver_carries_continuous_states_and_their_gradients():
    cubed = jax.grad(lambda slope: hj.run(Line(slope), [2.0], Iterate(), steps=3).state[0])
    assert cubed(jnp.float32(0.5)) == 2 * 3 * 0.5**2
    result = hj.recall(Line(jnp.float32(1e10)), [[0.0], [1.0], [np.nan]], Iterate())
    assert result.status.tolist() == [hj.Status.FIXED_POINT, hj.Status.INVALID, hj.Status.INVALID]


@pytest.mark.slow
def test_64_bit_mode_gives_the_same_whole_number_results():
    def final():
        k1, k2, k3 = jax.random.split(jax.random.key(5), 3)
        patterns = hj.patterns.correlated(k1, 200, 300, 0.01)
        cues = hj.patterns.flip(k2, patterns, 0.2)
        dense = hj.DenseNetwork(reference.hebb(patterns[:30]))
        networks = hj.classic.hebbian(patterns[:9]), dense, hj.classic.projection(patterns[:3])
        return [np.asarray(hj.recall(network, cues[:3], key=k3).state) for network in networks] + [
            np.asarray(hj.recall(dense, cues, key=k3).state)
        ]

    with jax.enable_x64():
        wide = final()
    assert_array_equal(np.concatenate(wide), np.concatenate(final()))


def test_importing_changes_no_setting_and_loads_no_heavy_library():
    output = python(
        """
import sys, jax
before = dict(jax.config.values)
import hopjax
print(all(jax.config.values[name] == value for name, value in before.items()))
print([name for name in ("matplotlib", "xarray") if name in sys.modules])
jax.config.update("jax_num_cpu_devices", 2)  # refused once a back end has started
"""
    )
    assert output.split() == ["True", "[]"]


def test_a_dynamics_may_say_what_counts_as_rest_and_must_keep_the_dtype():
    class Halving(hj.Dynamics):
        def step(self, network, carry, index, key):
            return hj.Carry(carry.states.astype(float) / 2)

        def moved(self, before, after):
            return (before - after).max(1) > 0.1

        def outlook(self, steps, has_key):
            return hj.Outlook()

    result = hj.recall(hj.continuous.GradedNetwork([[0.0]]), [1.0], Halving())
    assert result.converged and result.steps == 3  # the fourth moves by 1/16
    with pytest.raises(TypeError, match="turns int32 states into float32"):
        hj.recall(hj.DenseNetwork([[0]]), [1], Halving())


def test_a_step_may_give_a_narrower_dtype():
    class Signs(hj.Dynamics):
        def step(self, network, carry, index, key):
            return hj.Carry(jnp.sign(carry.states).astype(jnp.int8))

    state = hj.run(hj.continuous.GradedNetwork([[0.0]]), [-0.5], Signs(), steps=1).state
    assert state.dtype == np.float32 and state.tolist() == [-1]


def test_a_gradient_passes_through_a_vmap_over_recall():
    patterns = np.random.default_rng(0).normal(size=(5, 8)).astype(np.float32)

    def loss(beta):
        return (
            hj.recall(hj.modern.Memory(patterns, beta), patterns, max_steps=30).state ** 2
        ).sum()

    betas = np.float32([0.3, 1, 3])  # which settle after different numbers of steps
    together = jax.grad(lambda betas: jax.vmap(loss)(betas).sum())(betas)
    np.testing.assert_allclose(together, [jax.grad(loss)(beta) for beta in betas], 1e-3, 1e-4)
