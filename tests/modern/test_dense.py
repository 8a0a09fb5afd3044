import itertools
from decimal import Decimal
from fractions import Fraction

import jax
import numpy as np
import pytest

import hopjax as hj
from hopjax.modern import DenseMemory, ExponentialMemory, Layered, LogSumExp, Power, TwoLayer
from tests.helpers import KEY
from tests.reference import random_spins

RULES = {
    "cubic": (lambda x: DenseMemory(x, 3), lambda m: m**3),
    "power 40": (lambda x: DenseMemory(x, 40), lambda m: m**40),
    "rectified": (lambda x: DenseMemory(x, 11, rectified=True), lambda m: max(m, 0) ** 11),
    "exponential": (ExponentialMemory, lambda m: Fraction(Decimal(m).exp())),
}


def sums_for(unit, state, patterns, F):
    """Σ F with the unit up and with it down, in exact arithmetic."""
    ways = (np.where(np.arange(len(state)) == unit, sign, state) for sign in (1, -1))
    return [sum(F(int(m)) for m in patterns.astype(int) @ way) for way in ways]


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
def test_sweeps_equal_exact_energy_differences(rule):
    (build, F), rng = RULES[rule], np.random.default_rng(0)
    patterns = random_spins(rng, 9, 24)
    patterns[1] = patterns[0] * np.where(np.arange(24) < 1, -1, 1)  # the largest terms cancel
    cues = np.concatenate([patterns[:2], random_spins(rng, 4, 24)])
    network, expected = build(patterns), cues.copy()
    for cue, state, fields in zip(cues, expected, np.asarray(network.fields(cues)), strict=True):
        for unit in range(24):
            up, down = sums_for(unit, cue, patterns, F)
            assert np.sign(fields[unit]) == (up > down) - (up < down)
            up, down = sums_for(unit, state, patterns, F)
            state[unit] = 1 if up >= down else -1
    result = hj.run(network, cues, hj.Asynchronous("sequential"), steps=1)
    np.testing.assert_array_equal(result.state, expected)
    flipped = cues[:, None] * (1 - 2 * np.eye(24, dtype=np.int8))
    saved = (hj.energy(network, flipped) - hj.energy(network, cues)[:, None]) / 2
    np.testing.assert_allclose(cues * np.asarray(network.fields(cues)), saved, atol=1e-5)


def test_power_two_is_hebbs_rule_at_any_temperature():
    patterns, warm = hj.patterns.random(KEY, 7, 64), hj.Asynchronous(temperature=0.7)
    ends = (
        hj.run(network, patterns, warm, steps=5, key=KEY).state
        for network in (DenseMemory(patterns, 2), hj.classic.hebbian(patterns))
    )
    np.testing.assert_array_equal(*ends)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build", [lambda x: DenseMemory(x, 100), lambda x: ExponentialMemory(x, 10)]
)
def test_nothing_overflows_in_a_large_network(build, tmp_path):
    patterns = hj.patterns.random(KEY, 20, 2000)
    hj.save(tmp_path / "dense", hj.add_patterns(build(patterns[:5]), patterns[5:]))
    network = hj.load(tmp_path / "dense")
    result = hj.recall(network, hj.patterns.flip(jax.random.key(1), patterns[:3], 0.35), key=KEY)
    np.testing.assert_array_equal(result.state, patterns[:3])
    assert np.isfinite(hj.energy(network, patterns)).all()


@pytest.mark.parametrize(
    ("power", "rectified", "solved"),
    [(1, False, False), (2, False, False), (3, False, True), (5, False, True), (2, True, True)],
)
def test_xor(power, rectified, solved):
    rows = np.array([(a, b, -a * b) for a, b in itertools.product([-1, 1], repeat=2)])
    signs = np.sign(DenseMemory(rows, power, rectified).fields(rows * [1, 1, -1])[:, 2])
    assert signs.tolist() == (rows[:, 2] * solved).tolist()


@pytest.mark.slow
def test_two_layers_reduce_to_the_softmax_and_dense_models():
    rng = np.random.default_rng(0)
    x, q = rng.normal(size=(6, 4)), rng.normal(size=(3, 4))
    layers, memory = TwoLayer(x, LogSumExp(2), Power(2)), hj.modern.Memory(x, 2)
    fast = layers.split(hj.run(layers, q, Layered(1, 1), steps=3).state)[0]
    np.testing.assert_allclose(fast, memory.retrieve(q, steps=3), atol=1e-5)
    constant = np.log(6) / 2 + (x**2).sum(1).max() / 2
    np.testing.assert_allclose(hj.energy(layers, q) + constant, hj.energy(memory, q), atol=1e-5)

    spins = random_spins(rng, 8, 40)
    layers, dense = TwoLayer(spins, Power(3, rectified=True), Power(1)), DenseMemory(spins, 3, True)
    cues = np.array(hj.patterns.flip(KEY, spins, count=6))
    np.testing.assert_allclose(hj.energy(layers, cues), 40**2 * hj.energy(dense, cues), rtol=1e-5)
    ends = layers.split(hj.recall(layers, cues).state)[0]
    np.testing.assert_array_equal(np.sign(ends), hj.recall(dense, cues, key=KEY).state)


def test_the_two_layer_energy_falls_with_slow_memory_units():
    rng = np.random.default_rng(1)
    layers = TwoLayer(rng.normal(size=(6, 4)), LogSumExp(3), lambda v: (v**4).sum() / 4 + v @ v)
    path = hj.run(
        layers, rng.normal(size=(5, 10)), Layered(0.3, 0.1), steps=60, observe=layers.energy
    )
    assert np.diff(path.trace, axis=0).max() < 1e-4 < (path.trace[0] - path.trace[-1]).min()


def test_capacity_formulas():
    assert hj.theory.dense_capacity(100, 2) == pytest.approx(hj.theory.error_free_capacity(100))
    assert hj.theory.dense_capacity(100, 4) == pytest.approx(100**3 / (30 * np.log(100)))
    for radius, width, base in [(3, 20, 3.1546), (1, 75, 1.3718)]:
        promised = hj.theory.softmax_capacity(width, radius, beta=1, failure=0.001)
        assert (promised / 0.001**0.5) ** (4 / (width - 1)) == pytest.approx(base, abs=1e-4)
