"""Both ways of sweeping equal the one-unit-at-a-time loop."""

import re
from operator import itemgetter
from unittest import mock

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import coo_array

import hopjax as hj
from hopjax.core.backend import parallel
from hopjax.core.engine.pairwise_couplings import Columns, Overlaps
from hopjax.core.running import short, slices
from hopjax.core.running.call import checked_call
from hopjax.core.running.loop import Loop, begin
from tests import reference
from tests.helpers import KEY, Blocked, assert_same, orders_of, python
from tests.reference import random_spins

seeds = st.integers(0, 2**31 - 1)
both_paths = pytest.mark.parametrize("dynamics", [hj.Asynchronous, Blocked])


class FieldsOnly(hj.Network):
    weights: jax.Array
    bias: jax.Array

    @property
    def n_units(self):
        return len(self.bias)

    def fields(self, states):
        return states.astype(float) @ self.weights.T + self.bias[None]


def draw(kind, rng, n):
    """A network with many ties, and its integer weights and bias."""
    bias = rng.integers(-2, 3, n)
    if kind in ("few patterns", "many patterns"):
        patterns = random_spins(rng, 2 if kind == "few patterns" else 38, n)
        return hj.classic.hebbian(patterns, scale=1, bias=bias), reference.hebb(patterns), bias
    if kind == "sparse":
        targets, sources, values = *rng.integers(0, n, (2, 4 * n)), rng.integers(-2, 3, 4 * n)
        weights = np.zeros((n, n), int)
        np.add.at(weights, (targets, sources), values)
        return hj.SparseNetwork(targets, sources, values, n, bias), weights, bias
    weights = rng.integers(-2, 3, (n, n))  # asymmetric, with a diagonal
    if kind == "fields only":
        return FieldsOnly(np.float32(weights), np.float32(bias)), weights, bias
    return hj.DenseNetwork(weights.astype(kind), bias), weights, bias


CASES = [
    ("few patterns", 131, "random", "up"),
    ("few patterns", 257, "array", "keep"),
    ("many patterns", 130, "random", "down"),
    ("many patterns", 1, "sequential", "keep"),
    ("int8", 129, "array", "up"),
    ("int64", 2, "random", "keep"),
    ("float32", 67, "sequential", "down"),
    ("sparse", 140, "random", "keep"),
]


def check_against_loop(dynamics, kind, n, order, tie, seed):
    rng, key = np.random.default_rng(seed), jax.random.key(seed)
    network, weights, bias = draw(kind, rng, n)
    cues, clamped = random_spins(rng, 3, n), rng.random((3, n)) < 0.1
    fixed = rng.permutation(n) if order == "array" else np.arange(n)
    orders = orders_of(key, n, 4) if order == "random" else [fixed] * 4
    settings = dynamics(fixed if order == "array" else order, tie=tie, clamped=clamped)
    trace = hj.run(network, cues, settings, steps=4, key=key, observe=lambda states: states).trace
    for cue, state in enumerate(cues):
        for step, units in enumerate(orders):
            state = reference.sweep(weights, bias, state, units, tie, np.flatnonzero(clamped[cue]))
            assert_array_equal(trace[step, cue], state)


@both_paths
@pytest.mark.parametrize("case", CASES, ids=str)
@given(seed=seeds)
def test_each_sweep_equals_the_plain_loop(dynamics, case, seed):
    check_against_loop(dynamics, *case, seed)


@given(seed=seeds)
def test_fields_alone_are_enough(seed):
    check_against_loop(hj.Asynchronous, "fields only", 19, "random", "keep", seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dtype", "size"), [(np.int8, 127), (np.int16, 127), (np.int16, 3000), (np.int32, 10**6)]
)
def test_margins_of_16_bits_decide_as_whole_fields_do(dtype, size):
    """With fields far past 16 bits, flips that all push one way, and columns of every size."""
    rng = np.random.default_rng(4)
    weights = rng.integers(-size - 1, size + 1, (601, 601))
    weights[:300] = np.abs(weights[:300]).clip(max=size)
    if dtype != np.int8:
        weights[rng.integers(601, size=200), np.arange(200)] = rng.choice(
            [-129, 128, -(2**15)], 200
        )
    bias, clamped = rng.integers(-50 * size, 50 * size, 601) // 8 * 8, rng.random(601) < 0.1
    cues = np.where(rng.random((5, 601)) < np.linspace(0, 0.5, 5)[:, None], 1, -1)
    bias[:300] += 400 * size // 64 * 64 * (size < 10**6)
    network, order = hj.DenseNetwork(weights.astype(dtype), bias), rng.permutation(601)
    assert network.couplings(3).in_bytes is not None
    ends = hj.run(network, cues, hj.Asynchronous(order, clamped=clamped), steps=3).state
    for _ in range(3):
        cues = [reference.sweep(weights, bias, cue, order[~clamped[order]]) for cue in cues]
    assert_array_equal(ends, cues)


@pytest.mark.parametrize("weight", [-64, 64, -127, -16384, 16383])
@pytest.mark.parametrize("start", [-1, 1])
def test_a_margin_that_was_cut_off_keeps_its_sign(weight, start):
    """Equal weights drive every margin exactly as far as it may drift."""
    weights, clamped = weight * (1 - np.eye(1024, dtype=np.int32)), np.arange(1024) >= 900
    bias = np.where((np.arange(1024) < 600) & (weight > 0), -start * 2**25, 0) // 1024 * 1024
    cue, units = np.where(np.arange(1024) % 100 == 99, -start, start), np.arange(900)
    network = hj.DenseNetwork(weights, bias.astype(float))
    end = hj.run(network, cue, hj.Asynchronous("sequential", clamped=clamped), steps=1).state
    assert_array_equal(end, reference.sweep(weights, bias, cue, units))


def test_a_users_products_with_int8_patterns_do_not_wrap():
    class Overlap(hj.Network):
        pattern: jax.Array
        n_units = 200

        def fields(self, states):
            return (states @ self.pattern)[..., None] * self.pattern

        def energy(self, states):
            return -(states @ self.pattern)

    network = Overlap(hj.patterns.random(KEY, 1, 200)[0])
    with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        assert hj.energy(network, network.pattern) == -200
        assert hj.measure.stability(network, network.pattern).all()


def test_lanes_of_small_and_huge_weights_all_get_exact_fields():
    weights = np.int32([np.full((2, 2), 3), [[2**24, 1], [1, 0]]])
    fields = jax.vmap(lambda w: hj.DenseNetwork(w).raw_fields(np.int8([1, 1])))
    assert fields(weights).tolist() == [[6, 6], [2**24 + 1, 1]]
    assert "cond" in str(jax.make_jaxpr(jax.vmap(fields))(weights[None]))  # not both products


def test_the_cases_cover_both_forms_of_hebbian_network():
    rng = np.random.default_rng(0)
    assert isinstance(draw("few patterns", rng, 131)[0].couplings(3), Overlaps)
    assert isinstance(draw("many patterns", rng, 130)[0].couplings(3), Columns)


@pytest.mark.slow
@both_paths
@given(seed=seeds)
def test_recall_with_a_key_for_each_cue_equals_the_plain_loop(dynamics, seed):
    rng, keys = np.random.default_rng(seed), jax.random.split(jax.random.key(seed), 3)
    network, weights, bias = draw("many patterns", rng, 150)
    cues = random_spins(rng, 3, 150)
    result = hj.recall(network, cues, dynamics(), key=keys)
    for cue, key in enumerate(keys):
        state, steps = reference.settle(weights, bias, cues[cue], orders_of(key, 150, 100))
        assert_array_equal(result.state[cue], state)
        assert result.steps[cue] == steps


@pytest.mark.slow
@pytest.mark.parametrize("own_keys", [False, True])
def test_threads_blocks_and_jit_agree_at_a_temperature(own_keys, monkeypatch):
    monkeypatch.setattr(parallel, "n_cores", lambda: 3)
    monkeypatch.setattr(short, "OPERATIONS_A_SECOND", 0)
    rng = np.random.default_rng(1)
    network, cues = hj.classic.hebbian(random_spins(rng, 9, 500)), random_spins(rng, 2, 53, 500)
    key = jax.random.split(KEY, (2, 53)) if own_keys else KEY
    clamped = rng.random((53, 500)) < 0.2

    def final(dynamics):
        settings = dynamics(temperature=0.6, clamped=clamped)
        return hj.run(network, cues, settings, steps=3, key=key).state

    with mock.patch.object(slices, "threads", wraps=parallel.threads) as threads:
        threaded = final(hj.Asynchronous)
    threads.assert_called_once_with(3 if jax.default_backend() == "cpu" else 1)
    assert_array_equal(threaded, jax.jit(lambda: final(hj.Asynchronous))())
    assert_array_equal(threaded, jax.jit(lambda: final(Blocked))())
    assert_array_equal(np.where(clamped, threaded, cues), cues)


@pytest.mark.slow
@pytest.mark.parametrize(
    "timing", [{}, {"burn_in": 3, "every": 2}, {"every": 3, "average": True}], ids=str
)
def test_threads_meet_for_each_observation(timing, monkeypatch):
    monkeypatch.setattr(parallel, "n_cores", lambda: 3)
    monkeypatch.setattr(short, "OPERATIONS_A_SECOND", 0)
    monkeypatch.setattr(slices, "_VISITS_PER_WORKER", 1)
    rng = np.random.default_rng(1)
    network, cues = hj.classic.hebbian(random_spins(rng, 9, 50)), random_spins(rng, 2, 7, 50)
    cues[:, ::3] = network.patterns[0]  # so that cues settle at very different times

    def observed():
        observe = lambda states, step: (states[::-1], step)  # noqa: E731
        return hj.run(network, cues, steps=20, key=KEY, observe=observe, **timing)

    with mock.patch.object(slices, "threads", wraps=parallel.threads) as threads:
        threaded = observed()
    threads.assert_called_once_with(3 if jax.default_backend() == "cpu" else 1)
    assert_same(threaded, jax.jit(observed)())


@pytest.mark.slow
@pytest.mark.parametrize("own_keys", [False, True])
def test_synchronous_recall_of_a_few_slow_cues_among_many_equals_that_of_each(own_keys):
    rng = np.random.default_rng(5)
    patterns = random_spins(rng, 20, 300)
    cues = np.where(rng.random((151, 1)) < 0.8, patterns[0], random_spins(rng, 151, 300))
    network, clamped = hj.classic.hebbian(patterns), rng.random(cues.shape) < 0.1
    key, field = jax.random.split(KEY, 151) if own_keys else None, rng.integers(-9, 9, cues.shape)

    def recall(rows):
        dynamics, keys = hj.Synchronous(clamped=clamped[rows]), key[rows] if own_keys else None
        return hj.recall(network, cues[rows], dynamics, key=keys, input=field[rows] / 300)

    whole = recall(np.arange(151))
    assert np.median(whole.steps) < 2 < whole.steps.max()
    for rows in (np.arange(76), np.arange(75, 151)):  # too few to be gathered
        assert_same(recall(rows), jax.tree.map(itemgetter(rows), whole))


@pytest.mark.parametrize("n_states", [1, 2, 33, 70])
def test_sparse_fields_of_a_batch_equal_the_product(n_states):
    rng = np.random.default_rng(6)
    edges = rng.integers(0, 503, (2, 20_011))
    network = hj.SparseNetwork(*edges, weights := rng.integers(-9, 9, 20_011), 503)
    states = random_spins(rng, n_states, 503)
    assert_array_equal(network.fields(states), states @ coo_array((weights, edges)).toarray().T)


@pytest.mark.slow
@both_paths
def test_overlaps_past_16_bits_and_fields_past_24(dynamics):
    rng = np.random.default_rng(2)
    parent = random_spins(rng, 40_001)
    patterns = np.where(rng.random((451, 40_001)) < 0.01, -parent, parent)
    cue = np.where(rng.random(40_001) < 0.001, -parent, parent)
    wide = patterns.astype(np.int64)
    fields = (wide @ cue) @ wide - 451 * cue.astype(int)
    assert np.abs(fields).max() > 2**24
    network = hj.classic.hebbian(patterns, scale=1)
    assert_array_equal(network.raw_fields(cue), fields)
    assert_array_equal(hj.recall(network, cue, dynamics(), key=KEY).state, parent)


def test_float_caches_do_not_drift():
    # Unit 0 is clamped and feels every flip of the others; its cached field must stay true.
    rng = np.random.default_rng(3)
    weights = np.zeros((64, 64), np.float32)
    weights[0, 1:] = rng.normal(size=63)
    network, dynamics = hj.DenseNetwork(weights), hj.Asynchronous(temperature=1.0)

    call = checked_call(network, random_spins(rng, 4, 64), dynamics, steps=20_000, key=KEY)
    plan, cues, start, _ = begin(call)
    end, _ = Loop(call.settings, plan, cues).until(call.settings.steps, start, None)
    assert np.abs(end.workspace[:, 0] - np.asarray(end.carry.states) @ weights[0]).max() < 1e-5


@pytest.mark.slow
@pytest.mark.skipif(jax.default_backend() != "cpu", reason="the kernel is for CPUs")
@pytest.mark.parametrize("kind", ["few patterns", "many patterns", "float32", "sparse"])
def test_the_sweep_compiles_to_one_kernel(kind):
    network = draw(kind, np.random.default_rng(0), 300)[0]
    recall = jax.jit(lambda network, cues: hj.recall(network, cues, key=KEY))
    program = recall.lower(network, np.ones((4, 300), np.int8)).compile().as_text()
    assert re.search(r'call\(.*inlineable="false".*xla_cpu_small_call="true"', program)


@pytest.mark.slow
@pytest.mark.skipif(jax.default_backend() != "cpu", reason="measures the host's memory")
def test_fifty_thousand_units_fit_in_two_gigabytes():
    output = python(
        """
import jax, hopjax as hj
from benchmarks.timing import peak_memory
k1, k2, k3 = jax.random.split(jax.random.key(0), 3)
patterns = hj.patterns.random(k1, 500, 50_000)
result = hj.recall(hj.classic.hebbian(patterns), hj.patterns.flip(k2, patterns[:64], 0.2), key=k3)
print((result.state == patterns[:64]).all())
print(peak_memory())
"""
    )
    restored, peak = output.split()
    assert restored == "True"
    assert int(peak) < 2e9
