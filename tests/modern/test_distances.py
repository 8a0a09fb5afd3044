"""Distance scores are as accurate as differences, wherever the patterns lie."""

import jax
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import hopjax as hj
from hopjax.modern import Memory

RNG = np.random.default_rng(0)
GROUPS = RNG.normal(size=(3000, 5)) + 1e4 * RNG.integers(0, 2, (3000, 1))
SETS = {
    "outlier": (np.float32([[0], [1], [2], [3], [50000]]), 50),
    "two groups": (np.float32(GROUPS), 3),
    "ordinary and sharp": (np.float32(RNG.normal(size=(3000, 40))), 200),
}
each_set = pytest.mark.parametrize(("x", "beta"), SETS.values(), ids=SETS)


def true_scores(queries, x):
    return -np.square(np.float64(queries)[:, None] - x).sum(-1) / 2


@pytest.mark.slow
@each_set
def test_retrieval_weights_energy_and_separation_equal_those_of_differences(x, beta):
    memory, queries = Memory(x, beta, score="distance"), x[:400] + np.float32(0.125)
    scores = true_scores(queries, x)
    weights = softmax(beta * scores, axis=1)
    np.testing.assert_allclose(memory.retrieve(queries), weights @ x, rtol=2e-6, atol=1e-3)
    np.testing.assert_allclose(memory.weights(queries), weights, atol=1e-4)
    energies = (np.log(len(x)) - logsumexp(beta * scores, axis=1)) / beta
    np.testing.assert_allclose(hj.energy(memory, queries), energies, rtol=1e-4, atol=1e-4)
    gaps = np.sort(-true_scores(x[:400], x), axis=1)[:, 1]
    np.testing.assert_allclose(hj.modern.separation(memory)[:400], gaps, rtol=1e-4)


@pytest.mark.parametrize("separation", ["softmax", "sparsemax"])
def test_patterns_retrieve_themselves_under_vmap_with_the_right_gradient(separation):
    x, beta = SETS["outlier"]
    memory = Memory(x, beta, score="distance", separation=separation)
    np.testing.assert_allclose(jax.vmap(memory.retrieve)(x), x, atol=1e-6)
    gradient = jax.grad(lambda q: hj.energy(memory, q).sum())(x + np.float32(0.125))
    np.testing.assert_allclose(gradient, 0.125, atol=1e-4)


def test_extreme_entries_are_right_or_refused():
    with pytest.raises(ValueError, match="overflows"):
        Memory([[1e20], [-1e20]], 1)
    with pytest.raises(ValueError, match="overflows"):
        Memory([[1e17], [-1e17]], 1).retrieve([1e25])
    traced = jax.jit(lambda x: Memory(x, 1).retrieve(x[0]))(np.float32([[1e20], [-1e20]]))
    assert np.isnan(traced) or traced == np.float32(1e20)
    tiny = np.float32([[1e-25, 0], [0, 1e-25]])
    np.testing.assert_allclose(Memory(tiny, 50, score="cosine").retrieve(tiny), tiny, atol=1e-30)


@pytest.mark.parametrize("separation", ["softmax", "sparsemax"])
@pytest.mark.parametrize("score", ["dot", "distance"])
def test_large_patterns_of_one_entry_retrieve_themselves(separation, score):
    for size in (1.2345e6, 3.3e9, 1.1e15):
        patterns = np.float32([[size], [-size]])
        memory = Memory(patterns, 1, score=score, separation=separation)
        np.testing.assert_array_equal(memory.retrieve(patterns), patterns)
        np.testing.assert_array_equal(memory.weights(patterns[0]), [1, 0])
