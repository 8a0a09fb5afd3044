"""Sums and multiples equal the network of the summed weights."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from tests import reference
from tests.helpers import KEY, Blocked, assert_same
from tests.models import BIAS, CUES, N, W, X, sparse

HEBB, DENSE, SPARSE = reference.hebb(X), hj.DenseNetwork(W, BIAS), W * (np.abs(W) == 2)
NEXT = np.roll(X, -1, 0).T.astype(int) @ X
# Each sum, with its weights and bias as integers in some unit.
SUMS = {
    "multiple": (lambda: np.float32(0.3) * DENSE, W, BIAS, 0.3),
    "negative": (lambda: -DENSE / 4, -W, -BIAS, 0.25),
    "zero": (lambda: 0 * DENSE, 0 * W, 0 * BIAS, 1),
    "halves": (
        lambda: sum(hj.classic.hebbian(x, bias=BIAS / N) for x in (X[:1], X[1:])),
        HEBB,
        2 * BIAS,
        1 / N,
    ),
    "tenths": (lambda: 0.1 * DENSE - 0.3 * hj.classic.hebbian(X, scale=1), W - 3 * HEBB, BIAS, 0.1),
    "hundredths": (lambda: 0.07 * DENSE + 0.03 * sparse(), 7 * W + 3 * SPARSE, 10 * BIAS, 0.01),
    "forms": (lambda: 2 * (DENSE + sparse()) + DENSE, 3 * W + 2 * SPARSE, 5 * BIAS, 1),
    "sequence": (
        lambda: hj.classic.hebbian(X) + 1.5 * hj.cycles.sequence(X),
        2 * HEBB + 3 * NEXT,
        0 * BIAS,
        0.5 / N,
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SUMS)
def test_a_sum_has_the_summed_fields_and_exact_ties(name):
    build, weights, bias, unit = SUMS[name]
    network, cues = build(), reference.random_spins(np.random.default_rng(0), 60, N)
    assert_allclose(network.matrix(), unit * weights, atol=1e-5)
    assert_allclose(network.fields(cues), unit * (cues @ weights.T + bias), atol=1e-4)
    assert (cues @ weights.T + bias == 0).any()
    expected = [reference.sweep(weights, bias, cue, range(N), "down") for cue in cues]
    for kind in (hj.Asynchronous, Blocked)[: 1 if name in ("forms", "hundredths") else 2]:
        ends = hj.run(network, cues, kind("sequential", tie="down"), steps=1).state
        assert_array_equal(ends, expected)


def test_terms_keep_their_form():
    x = hj.patterns.random(KEY, 3, 200_000)
    network = hj.classic.hebbian(x[:2]) + 0.5 * hj.classic.hebbian(x[2:])
    assert_array_equal(hj.recall(network, hj.patterns.flip(KEY, x, 0.1), key=KEY).state, x)


@pytest.mark.slow
def test_coefficients_may_be_traced_and_have_a_gradient():
    a, b = hj.classic.hebbian(X[:3]), hj.classic.hebbian(X[3:])
    slope = jax.grad(lambda c: hj.energy(a + c * b, CUES[0]))
    assert_allclose([slope(0.4), slope(3.0)], hj.energy(b, CUES[0]), rtol=1e-5)
    ends = jax.vmap(lambda c: hj.recall(a + c * b, CUES, key=KEY))(np.float32([0.4, np.nan]))
    assert_same(jax.tree.map(lambda array: array[0], ends), hj.recall(a + 0.4 * b, CUES, key=KEY))
    assert (ends.status[1] == hj.Status.INVALID.value).all()


def test_terms_that_mirror_each_other_have_an_energy():
    both = hj.DenseNetwork(W) + hj.DenseNetwork(W.T)
    assert_array_equal(hj.energy(both, CUES), -np.einsum("ci,ij,cj->c", CUES, W, CUES))
    with pytest.raises(ValueError, match="not symmetric"):
        hj.energy(DENSE + DENSE, CUES)


def test_a_sum_drives_graded_units_and_keeps_its_terms_dynamics():
    graded = hj.continuous.GradedNetwork(DENSE + 0.5 * sparse())
    expected = np.tanh(CUES.astype(float)) @ (W + SPARSE / 2).T + 1.5 * BIAS
    assert_allclose(graded.fields(CUES), expected, atol=1e-4)
    layers = hj.BipartiteNetwork(W[:10, :14])
    assert_same(hj.recall(2 * layers, CUES), hj.recall(layers, CUES))


def test_what_cannot_be_added_is_refused():
    with pytest.raises(ValueError, match="one size"):
        DENSE + hj.DenseNetwork([[0]])
    for bad in (1.0, hj.modern.DenseMemory(X)):
        with pytest.raises(TypeError, match="pairwise network"):
            DENSE + bad
    with pytest.raises(ValueError, match="one number"):
        DENSE * np.ones(N)
