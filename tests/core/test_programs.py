"""Programs are told apart where they differ, and are not compiled again where they do not."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import hopjax as hj
from hopjax.classic import boltzmann
from hopjax.core.backend import host
from hopjax.core.backend.pytrees import filter_jit
from tests.helpers import KEY

X = np.asarray(hj.patterns.random(KEY, 3, 12))
HEBB, RINGS = hj.classic.hebbian(X), hj.cycles.dense([2, 2], 3)


def by_jvp(slope):
    function = jax.custom_jvp(lambda x: x)
    function.defjvp(lambda primals, tangents: (primals[0], slope * tangents[0]))
    return function


def by_vjp(slope):
    function = jax.custom_vjp(lambda x: x)
    function.defvjp(lambda x: (x, None), lambda _, cotangent: (slope * cotangent,))
    return function


@pytest.mark.parametrize("factory", [by_jvp, by_vjp])
@pytest.mark.parametrize("kind", [float, lambda slope: jnp.full(1, slope, float)])
def test_observers_that_differ_only_in_their_derivative_are_told_apart(factory, kind):
    def observed(start, slope):
        network, still = hj.continuous.GradedNetwork([[0.0]]), hj.continuous.Euler(1e-9)
        return hj.run(network, start, still, steps=1, observe=factory(kind(slope))).trace.sum()

    assert [jax.grad(observed)(jnp.ones(1), slope)[0] for slope in (1, 5)] == [1, 5]


@pytest.mark.parametrize("build", [hj.modern.DenseMemory, hj.classic.hebbian])
def test_a_derivative_by_spins_is_refused_and_not_zero(build):
    with pytest.raises(TypeError, match="no derivative"):
        jax.grad(lambda w: hj.energy(build(w), X[0]))(X.astype(float))
    with pytest.raises(TypeError, match="no derivative"):
        jax.grad(lambda s: hj.energy(build(X), s))(X[0].astype(float))


def cooling(rate):
    return hj.Asynchronous(temperature=lambda step: rate * (step < 2).astype(float))


REPEATED = {
    "train": lambda rate: (
        boltzmann.train(
            boltzmann.RestrictedMachine.random(KEY, 12, 2), X, key=KEY, optimiser=optax.adam(rate)
        ).machine.weights
    ),
    "flow": lambda rate: hj.classic.probability_flow(X, optimiser=optax.adam(rate)).weights,
    "basin": lambda rate: hj.measure.basin_radius(HEBB, X, key=KEY, dynamics=cooling(500 * rate)),
    "units": lambda rate: hj.trace_units(HEBB, X[0], cooling(500 * rate), key=KEY).state,
    "distance": lambda rate: hj.cycles.distance_over_time(
        RINGS, X, X[0, :4], hj.cycles.Noisy(20 * rate), steps=3, key=KEY
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REPEATED)
def test_new_functions_with_new_numbers_compile_nothing(name, compilations):
    first = REPEATED[name](0.001)
    compilations.clear()
    assert not np.array_equal(REPEATED[name](0.04), first)
    assert not compilations


def test_only_recent_programs_are_kept():
    backend, call = jax.devices()[0].client, filter_jit(lambda function, x: function(x))
    before = len(backend.live_executables())
    for number in range(100):
        assert call(lambda x, number=number: x + number, np.int32(1)) == number + 1
    assert len(backend.live_executables()) - before < 60


def test_a_batch_of_rbg_keys_gives_each_cue_what_it_gets_alone():
    keys, hot = jax.random.split(jax.random.key(0, impl="rbg"), 3), hj.Synchronous(2.0)
    together = hj.run(HEBB, X, hot, steps=2, key=keys).state
    np.testing.assert_array_equal(together[2], hj.run(HEBB, X[2], hot, steps=2, key=keys[2]).state)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {
                "job/memory.max": "1000000",
                "job/step/memory.max": "max",
                "job/cpu.max": "50000 100000",
            },
        ),
        (
            "4:memory:/docker/a\n3:cpu,cpuacct:/docker/a",
            {
                "memory/memory.limit_in_bytes": "1000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["version 2", "version 1"],
)
def test_the_limits_of_a_container_count(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(host, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(host, "_HIERARCHY", tmp_path)
    assert host.host_memory.__wrapped__() == 10**6
    assert host._core_quotas.__wrapped__() == [1]
