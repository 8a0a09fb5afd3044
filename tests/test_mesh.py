"""A mesh changes no result, shares the work, and leaves sharded cues sharded.

The number of devices is fixed when JAX starts, so one test runs the others in a new process.
"""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType

import hopjax as hj
from tests.helpers import assert_same, sweep
from tests.models import SPIN_NETWORKS, X
from tests.reference import random_spins

PATTERNS = random_spins(np.random.default_rng(0), 9, 200)
CUES = random_spins(np.random.default_rng(1), 180, 200)
MESHES = {
    "explicit": ((3,), (AxisType.Explicit,)),
    "automatic": ((3,), (AxisType.Auto,)),
    "two axes": ((2, 2), (AxisType.Explicit, AxisType.Auto)),
}


def key(seed=0):
    return jax.random.key(seed)


class Crowd(hj.Dynamics):
    """Mixes the cues, and draws its noise for all at once."""

    def step(self, network, carry, index, key):
        swept = hj.Asynchronous().step(network, carry, index, key).states
        follows = jax.random.bernoulli(key, 0.1, swept.shape)
        return hj.Carry(jnp.where(follows, jnp.roll(swept, 1, axis=0), swept))


def observed(x, cues):
    network, warm = (
        hj.classic.hebbian(x),
        hj.Asynchronous(temperature=lambda step: 0.5 + x[0, 0] / 8.0),
    )

    def observe(states):
        quenched = hj.recall(network, states, key=key(1)).state
        return states[-1, :3], hj.overlap(quenched, x[1])

    return hj.run(network, cues, warm, steps=4, key=key(), observe=observe, every=2)


def driven(x, cues):
    network, keys = hj.classic.hebbian(x), jax.random.split(key(), cues.shape[:-1])
    dynamics = hj.Asynchronous(clamped=jnp.roll(cues, 1, -1) > 0)
    first = hj.recall(network, cues, dynamics, key=keys, max_steps=1, input=cues / 4)
    return hj.recall(network, first, dynamics, key=keys, input=lambda step: cues * (step < 2))


CALLS = {
    "recall": lambda x, cues: hj.recall(hj.classic.hebbian(x), cues, key=key()),
    "long": lambda x, cues: hj.run(
        hj.classic.hebbian(x), cues, hj.Asynchronous(temperature=1.0), steps=150, key=key()
    ),
    "cycles": lambda x, cues: hj.recall(hj.cycles.sequence(x), cues),
    "warm at once": lambda x, cues: hj.run(
        hj.classic.hebbian(x), cues, hj.Synchronous(temperature=1.0), steps=3, key=key()
    ),
    "observed": observed,
    "driven": driven,
    "own dynamics": lambda x, cues: hj.run(
        hj.classic.hebbian(x), cues, Crowd(), steps=2, key=key()
    ),
    "modern": lambda x, cues: hj.run(hj.modern.Memory(x, 0.01), cues, steps=2),
}

if jax.device_count() < 4:

    @pytest.mark.slow
    def test_on_four_devices():
        settings = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": "4"}
        command = [sys.executable, "-m", "pytest", "-q", "-n", "2", __file__]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
        assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout[-5000:]


needs_devices = pytest.mark.skipif(jax.device_count() < 4, reason="see test_on_four_devices")


every_mesh = pytest.mark.parametrize("mesh", MESHES, indirect=True)


@pytest.fixture
def mesh(request):
    """By default with explicit axes, which take every step that automatic ones do."""
    shape, kinds = MESHES[getattr(request, "param", "explicit")]
    with jax.numpy_dtype_promotion("standard"):
        yield jax.make_mesh(shape, ("a", "b")[: len(shape)], axis_types=kinds)


def assert_same_under(mesh, call):
    expected = jax.device_get(call())
    with jax.set_mesh(mesh):
        found = jax.device_get(call())
    assert_same(found, expected, atol=1e-5)


@needs_devices
@pytest.mark.parametrize("wrap", [lambda call: call, jax.jit], ids=["plain", "jit"])
@pytest.mark.parametrize("name", CALLS)
def test_a_batch_that_does_not_divide_gives_the_same_results(mesh, name, wrap):
    assert_same_under(mesh, lambda: wrap(CALLS[name])(jnp.asarray(PATTERNS) + 0, CUES[:173]))


@needs_devices
@pytest.mark.parametrize("mesh", ["automatic"], indirect=True)
@pytest.mark.parametrize("name", ["observed", "own dynamics"])
def test_so_do_automatic_axes(mesh, name):
    assert_same_under(mesh, lambda: CALLS[name](jnp.asarray(PATTERNS) + 0, CUES[:173]))


@needs_devices
@pytest.mark.parametrize("name", CALLS)
def test_so_does_a_vmap(mesh, name):
    stack = np.stack([np.roll(PATTERNS, shift, 1) for shift in range(5)])
    assert_same_under(mesh, lambda: jax.jit(jax.vmap(CALLS[name], (0, None)))(stack, CUES[:2]))


@needs_devices
@pytest.mark.parametrize("shape", [(), (2,), (2, 5), (5, 1)])
def test_so_do_few_cues_and_nested_vmaps(mesh, shape):
    cues, call = CUES[: np.prod(shape, dtype=int)].reshape(*shape, -1), CALLS["recall"]
    for _ in shape:
        call = jax.vmap(call, (None, 0))
    assert_same_under(mesh, lambda: (call(PATTERNS, cues), CALLS["recall"](PATTERNS, cues)))


@needs_devices
@every_mesh
@pytest.mark.parametrize("name", ["recall", "modern"])
@pytest.mark.parametrize("way", ["plain", "jit", "vmap"])
def test_sharded_cues_stay_sharded(mesh, name, way):
    call = {"plain": CALLS[name], "jit": jax.jit(CALLS[name])}.get(way)
    call = call or jax.jit(jax.vmap(CALLS[name], (None, 0)))
    expected = jax.device_get(call(PATTERNS, CUES))
    with jax.set_mesh(mesh):
        result = call(PATTERNS, jax.device_put(CUES, jax.P("a")))
    assert_same(jax.device_get(result), expected, atol=1e-5)
    for array in (result.state, result.status):
        assert len(array.addressable_shards[0].data) <= len(CUES) // mesh.shape["a"]


@needs_devices
@every_mesh
@pytest.mark.parametrize("under_vmap", [False, True])
def test_each_device_sweeps_only_its_share(mesh, under_vmap):
    """A batch of cues in the program of one device has its number of rows in the type."""
    call = jax.vmap(CALLS["recall"], (None, 0)) if under_vmap else CALLS["recall"]
    with jax.set_mesh(mesh):
        program = jax.jit(call).lower(PATTERNS, CUES).compile().as_text()
    loops = [line for line in program.splitlines() if " while(" in line]
    assert any(f"s8[{len(CUES) // mesh.size},200]" in line for line in loops)
    assert not any(f"s8[{len(CUES)},200]" in line for line in loops)


@needs_devices
def test_so_does_tempering_in_a_vmap_over_lattices_and_a_broadcast_key(mesh):
    def temper(bonds, key):
        return hj.run(
            hj.lattice((4, 4), bonds), np.ones((5, 2, 16)), hj.Tempering([1, 2]), steps=5, key=key
        )

    bonds = CUES[:3, :32].reshape(3, 2, 4, 4)
    assert_same_under(mesh, lambda: jax.vmap(temper, (0, None))(bonds, key()))
    assert_same_under(mesh, lambda: temper(bonds[0], jax.random.split(key(), (2, 1, 1))))


@needs_devices
def test_gradients_pass(mesh):
    def loss(beta, x, cues):
        settled = hj.recall(hj.modern.Memory(x, beta), cues, max_steps=3).state
        weighted = lambda states: beta * states.sum()  # noqa: E731
        run = hj.run(hj.classic.hebbian(x), cues, steps=2, key=key(), observe=weighted)
        return jnp.square(settled).mean() + run.trace.mean() / cues.size

    def mean_loss(betas):
        return jax.vmap(loss, (0, None, None))(betas, PATTERNS, CUES).mean()

    betas = np.float32([0.01, 0.02, 0.03, 0.04])
    assert_same_under(mesh, lambda: jax.grad(loss)(0.02, PATTERNS, CUES) / 100)
    assert_same_under(mesh, lambda: jax.grad(mean_loss)(betas) / 100)


@needs_devices
@every_mesh
def test_a_whole_trial_runs_on_sharded_keys(mesh):
    def trial(key):
        x = hj.patterns.random(key, 5, 60)
        cues = hj.patterns.flip(key, x, count=9)
        return hj.paired_overlap(hj.recall(hj.classic.hebbian(x), cues, key=key).state, x)

    expected = jax.vmap(trial)(jax.random.split(key(), 12))
    with jax.set_mesh(mesh):
        keys = jax.device_put(jax.random.split(key(), 12), jax.P("a"))
        found = jax.jit(jax.vmap(trial))(keys)
    np.testing.assert_array_equal(found, expected)


@needs_devices
def test_sweeps_use_the_devices_chosen_and_continue_any_store(mesh, tmp_path):
    def study(trials, **options):
        network = hj.classic.hebbian(jnp.asarray(PATTERNS) + 0)

        def trial(key, noise):
            cue = hj.patterns.flip(key, network.patterns[0], noise)
            return {"state": hj.recall(network, cue, key=key).state}

        return sweep(trial, {"noise": [0.45]}, trials=trials, key=key(), **options)

    with jax.default_device(jax.devices()[2]):
        assert study(2, store=tmp_path).attrs["device"] == "1 × cpu"
    with jax.set_mesh(mesh):
        result = study(9, store=tmp_path)
    assert result.attrs["device"] == f"1 × cpu, {mesh.size} × cpu"
    assert result.equals(study(9))


@needs_devices
def test_solvers_give_the_same_answers(mesh):
    weights = np.triu(CUES[:40, :40], 1)

    def answers():
        cut = hj.ising.max_cut(weights + weights.T, key=key(), restarts=7, steps=50)
        tour = hj.tsp.solve(
            hj.tsp.from_coordinates(np.random.default_rng(2).random((8, 2))), key=key(), restarts=5
        )
        return cut.sides, cut.restart_cuts, np.asarray(tour.length)

    assert_same_under(mesh, answers)


@needs_devices
def test_work_goes_to_the_default_device():
    device = jax.devices()[1]
    with jax.default_device(device), jax.numpy_dtype_promotion("standard"):
        for name in ("recall", "long", "observed"):
            assert CALLS[name](PATTERNS, CUES).state.devices() == {device}


@needs_devices
def test_what_was_made_under_a_mesh_can_be_used_after_it(mesh):
    def go_on(network, start):
        return hj.recall(network, start, key=key())

    plain = hj.classic.hebbian(PATTERNS)
    expected = jax.device_get(go_on(plain, CUES))
    with jax.set_mesh(mesh):
        network, cues = (
            hj.classic.hebbian(jnp.asarray(PATTERNS) + 0),
            jax.device_put(CUES, jax.P("a")),
        )
        begun = hj.recall(network, cues, key=key(), max_steps=1)
    for call, start in [(go_on, cues), (go_on, begun), (jax.jit(go_on), cues)]:
        np.testing.assert_array_equal(call(network, start).state, expected.state)


@needs_devices
def test_sharded_keys_broadcast(mesh):
    def recall():
        keys = jax.random.split(key(), 6)
        keys = keys if jax.sharding.get_abstract_mesh().empty else jax.device_put(keys, jax.P("a"))
        return hj.recall(hj.classic.hebbian(PATTERNS), CUES[:3, None], key=keys)

    assert_same_under(mesh, recall)


@needs_devices
@pytest.mark.parametrize("name", SPIN_NETWORKS)
def test_sharded_states_can_be_measured(name):
    network, states = SPIN_NETWORKS[name](), np.concatenate([X, -X])

    def measure(states):
        found = [network.fields(states), hj.overlap(states, X), hj.paired_overlap(states, X[0])]
        if name in ("hebbian", "projection", "bipartite", "dense memory", "exponential"):
            found += [hj.energy(network, states), hj.energy(hj.modern.Memory(X, 0.1), states)]
        if isinstance(network, hj.PairwiseNetwork):
            found += [hj.continuous.GradedNetwork(network).fields(states / 2)]
        if name == "hebbian":
            found += [hj.measure.classify(states, X), hj.modern.Memory(X, 0.1).retrieve(states)]
            found += [
                hj.patterns.flip(key(), states, 0.2),
                hj.patterns.flip(key(), states, count=2),
            ]
        return found

    with jax.numpy_dtype_promotion("standard"):
        expected = jax.device_get(measure(states))
        with jax.set_mesh(jax.make_mesh((3,), ("a",))):
            found = jax.jit(measure)(jax.device_put(states, jax.P("a")))
    assert_same(jax.device_get(found), expected, atol=1e-5)
