"""Rings move as sign(W x) on their explicit matrix."""

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats

import hopjax as hj
from tests import reference
from tests.helpers import KEY, Blocked, python, sweep
from tests.reference import random_spins, spins

cycles, seeds = hj.cycles, st.integers(0, 2**31 - 1)


def ring_matrix(lengths, block_size):
    blocks, first = np.zeros((sum(lengths), sum(lengths)), int), 0
    for length in lengths:
        for block in range(length):
            blocks[first + (block + 1) % length, first + block] = 1
        first += length
    return np.kron(blocks, np.ones((block_size, block_size), int))


def build(seed, lengths, block_size, in_degree):
    if in_degree is None:
        return cycles.dense(lengths, block_size)
    return cycles.sparse(jax.random.key(seed), lengths, block_size, in_degree)


def test_the_matrices_are_the_stated_wiring():
    allowed = ring_matrix([3, 2], 4)
    assert_array_equal(cycles.dense([3, 2], 4).matrix(), allowed)
    weights = np.asarray(cycles.sparse(KEY, [3, 2], 4, 5).matrix())
    assert (weights.sum(1) == 5).all() and not weights[allowed == 0].any()
    assert (weights.max(1) >= 2).all()  # five draws from four units must repeat one
    counts = np.asarray(cycles.sparse(KEY, [2], 50, 31).matrix()).sum(0)
    assert stats.chisquare(counts).pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lengths", "block_size", "in_degree", "n_cues", "tie"),
    [
        ((2, 3), 4, None, 3, "up"),
        ((2, 3), 4, None, 3, "down"),
        ((4, 6), 2, None, 3, "keep"),
        ((3,), 257, None, 2, "keep"),
        ((2, 5), 7, 3, 70, "up"),
        ((3, 3), 9, 7, 5, "up"),
        ((4,), 6, 9, 32, "down"),
        ((2,), 5, 131, 1, "up"),
    ],
)
@given(seed=seeds, steps=st.integers(0, 7))
def test_leaps_and_single_steps_equal_the_matrix(
    lengths, block_size, in_degree, n_cues, tie, seed, steps
):
    network, dynamics = build(seed, lengths, block_size, in_degree), hj.Synchronous(tie=tie)
    weights, rng = np.asarray(network.matrix()).astype(int), np.random.default_rng(seed)
    history = [np.where(rng.random((n_cues, network.n_units)) < rng.random(), 1, -1)]
    for _ in range(7):
        history.append([reference.synchronous_step(weights, 0, s, tie) for s in history[-1]])
    assert_array_equal(hj.run(network, history[0], dynamics, steps=steps).state, history[steps])
    observed = hj.run(network, history[0], dynamics, steps=7, observe=lambda states: states)
    assert_array_equal(observed.trace, history[1:])


@pytest.mark.slow
@pytest.mark.parametrize("in_degree", [None, 3])
@pytest.mark.parametrize("dynamics", [hj.Asynchronous, Blocked])
@given(seed=seeds)
def test_asynchronous_sweeps_equal_the_plain_loop(in_degree, dynamics, seed):
    network, rng = build(seed, (3, 4), 20, in_degree), np.random.default_rng(seed)
    state, order = random_spins(rng, 140), rng.permutation(140)
    expected = reference.sweep(np.asarray(network.matrix()), np.zeros(140), state, order)
    assert_array_equal(hj.run(network, state, dynamics(order), steps=1).state, expected)


@pytest.mark.slow
@pytest.mark.parametrize("in_degree", [None, 3])
def test_short_cuts_give_way_to_heat_and_clamps(in_degree):
    network = build(0, (5,), 9, in_degree)
    state = cycles.encode(network, spins("++-+-"))
    for dynamics in (hj.Synchronous(9.0), hj.Synchronous(clamped=np.arange(45) < 9)):
        walked = hj.run(network, state, dynamics, steps=6, key=KEY, observe=lambda s: s).state
        assert_array_equal(hj.run(network, state, dynamics, steps=6, key=KEY).state, walked)
        assert not np.array_equal(walked, hj.run(network, state, steps=6).state)
        assert hj.recall(network, state, dynamics, key=KEY, max_steps=9).period != 5


@given(seed=seeds)
def test_recall_reports_the_period_of_the_walked_cycle(seed):
    rng, network = np.random.default_rng(seed), cycles.sparse(KEY, (4, 6, 8, 9), 5, 5)
    word = np.concatenate(
        [np.resize(random_spins(rng, rng.integers(1, n + 1)), n) for n in (4, 6, 8, 9)]
    )
    weights = np.asarray(network.matrix())
    result = hj.recall(
        network, hj.patterns.flip(jax.random.key(seed), cycles.encode(network, word), 0.1)
    )
    transient, period = reference.orbit(lambda s: np.sign(weights @ s), np.asarray(result.state))
    assert (transient, period) == (0, result.period)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lengths", "period"),
    [
        (cycles.prime_lengths(100), 223092870),
        (cycles.prime_lengths(129), -1),
        ((46337, 46349), -1),
        ((46337, 46327), 46337 * 46327),
        (cycles.prime_lengths(381), -1),
    ],
)
def test_recall_names_a_long_cycle_at_once_and_never_wraps(lengths, period):
    network = cycles.dense(lengths, 3)
    word = np.concatenate([np.arange(length) == 0 for length in lengths])
    states = np.array(cycles.encode(network, [word, word, word | True]))
    states[1, 0] *= -1
    result = hj.recall(network, states)
    assert result.period.tolist() == [period, period, 1]
    assert result.steps.tolist() == [0, 1, 0]
    assert result.status.tolist() == [hj.Status.CYCLE, hj.Status.CYCLE, hj.Status.FIXED_POINT]


def test_only_rings_of_two_have_an_energy():
    assert hj.energy(cycles.dense([2], 3), np.ones(6)) == -9
    with pytest.raises(ValueError, match="not symmetric"):
        hj.energy(cycles.dense([3], 2), np.ones(6))


def test_a_sweep_finds_the_theorys_recovery_and_majority_map():
    full, word = cycles.dense([3, 4], 9), spins("++-+---")

    def trial(key, noise):
        k1, k2, k3 = jax.random.split(key, 3)
        thin = cycles.sparse(k1, [2], 500, 3)
        after = hj.run(thin, hj.patterns.flip(k2, np.ones(1000), noise), steps=1).state
        state = hj.patterns.flip(k3, cycles.encode(full, word), noise)
        recovered = cycles.distance_over_time(full, state, word, steps=1)[1] == 0
        return {"recovered": recovered, "wrong": (after < 0).mean()}

    result = sweep(trial, {"noise": [0.3]}, trials=3000)
    chance = hj.theory.dense_recovery(0.3, 9, 7)
    assert stats.binomtest(int(result.recovered.sum()), 3000, chance).pvalue > 1e-4
    assert stats.ttest_1samp(result.wrong[0], hj.theory.majority_map(0.3, 3)).pvalue > 1e-4


@pytest.mark.slow
@pytest.mark.skipif(jax.default_backend() != "cpu", reason="measures the host's memory")
@pytest.mark.parametrize("in_degree", [None, 3])
def test_ten_million_units_fit_in_two_gigabytes(in_degree):
    output = python(
        f"""
import jax, hopjax as hj
from benchmarks.timing import peak_memory
k1, k2, k3 = jax.random.split(jax.random.key(0), 3)
network = hj.cycles.construct(k1, 10**7, in_degree={in_degree})
clean = hj.cycles.encode(network, hj.cycles.random_word(k2, network))
noisy = hj.patterns.flip(k3, clean, 0.2)
restored = hj.run(network, noisy, steps=20).state == hj.cycles.advance(network, clean, 20)
print(restored.all(), hj.recall(network, noisy).period, network.n_units > 0.999e7, peak_memory())
"""
    )
    *facts, peak = output.split()
    assert facts == ["True", "-1", "True"]
    assert int(peak) < 2e9


RINGS = cycles.dense([2, 3], 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cycles.sparse(KEY, [3], 5, 4), "odd and at least 3"),
        (lambda: cycles.sparse(KEY, [3], 5, 1), "odd and at least 3"),
        (lambda: cycles.dense([3, 1], 5), "at least 2 blocks"),
        (lambda: cycles.dense([], 5), "no rings"),
        (lambda: cycles.count_attractors(RINGS), "network.lengths"),
        (lambda: cycles.period(cycles.attack(KEY, RINGS, 1), np.ones(5)), "Added edges"),
        (lambda: cycles.dense([10**6], 10**6), "number of units"),
        (lambda: cycles.encode(RINGS, np.ones(4)), "4 signs, but the network has 5 blocks"),
        (lambda: cycles.period(RINGS, np.ones(15)), "15 signs"),
        (lambda: cycles.dense([1000], 10_000).matrix(), "GB"),
        (lambda: cycles.advance(RINGS, np.ones(15), 1e30), "must be an integer"),
        (lambda: cycles.phase(RINGS, np.ones(15), np.arange(15) > 0), "mixed signs"),
        (lambda: cycles.decode(hj.DenseNetwork([[1]]), [1]), "Expected a block-cycle"),
        (lambda: cycles.attack(KEY, RINGS, 3), "leave one"),
        (lambda: cycles.write(RINGS, "hello"), "5 bytes, but the network holds no"),
        (lambda: cycles.single_orbit(25), "at most 24"),
        (lambda: cycles.longest_lengths(10**7), "Use prime_lengths"),
        (lambda: hj.run(RINGS, np.ones(15), cycles.Noisy(0.1), steps=1), "Pass key"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call()
