"""Partial queries, further scores and separations, and measures of real-valued recall."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import hopjax as hj
from hopjax.modern import Epanechnikov, Memory, Polynomial, Retrieval, TopK, streaming
from tests.helpers import KEY

RNG = np.random.default_rng(0)
X, Q = np.float32(RNG.normal(size=(301, 6)) + 1), np.float32(RNG.normal(size=(9, 6)) + 1)
KNOWN = (RNG.random((9, 6)) < 0.5) | np.eye(6, dtype=bool)[0]
SCORES = {
    "dot": lambda q, x: (q * x).sum(-1),
    "distance": lambda q, x: -((q - x) ** 2).sum(-1) / 2,
    "manhattan": lambda q, x: -abs(q - x).sum(-1),
    "cosine": lambda q, x: (q * x).sum(-1) / ((q**2).sum(-1) * (x**2).sum(-1)) ** 0.5,
    "own": lambda q, x: -((q - x) ** 4).sum(-1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", SCORES)
def test_each_score_on_all_entries_and_on_the_known_ones(name, monkeypatch):
    monkeypatch.setattr(streaming, "_TILE", 2**9)
    mask = np.arange(301) % 7 > 0
    memory = Memory(X, 1.5, mask, values=X[:, ::-1], score=SCORES[name] if name == "own" else name)
    for known in (None, KNOWN, KNOWN[0]):
        seen = np.broadcast_to(True if known is None else known, Q.shape)
        scores = SCORES[name]((seen * Q)[:, None], seen[:, None] * X[mask])
        found = memory.retrieve(np.where(seen, Q, np.nan), known=known)
        assert_allclose(found, special.softmax(1.5 * scores, 1) @ X[mask, ::-1], atol=2e-5)


@pytest.mark.slow
def test_known_entries_are_kept_by_retrieve_and_by_recall():
    memory, hidden = Memory(X, 1e4, score="distance"), np.where(KNOWN, X[:9], 0)
    enough = KNOWN.sum(1) > 1
    assert_allclose(memory.retrieve(hidden, 3, known=KNOWN)[enough], X[:9][enough], atol=0.05)
    soft = Memory(X, 1, score="distance")
    assert_array_equal(soft.retrieve(Q, 2, known=KNOWN) == Q, KNOWN)
    result = hj.recall(soft, Q, Retrieval(clamped=KNOWN))
    assert_array_equal(result.state == Q, KNOWN)
    assert_allclose(np.where(KNOWN, Q, soft.fields(result.state)), result.state, atol=1e-3)


def test_a_score_function_has_a_gradient_by_what_it_closes_over():
    def total(gain, is_own):
        memory = Memory(X, 1.0, score=lambda q, x: gain * q @ x) if is_own else Memory(X, gain)
        return memory.retrieve(Q).sum()

    assert jax.grad(total)(0.5, True) == pytest.approx(float(jax.grad(total)(0.5, False)), rel=1e-4)


@pytest.mark.slow
def test_further_separations_equal_their_formulas():
    dots, distances = Q @ X.T, SCORES["distance"](Q[:, None], X)
    best = np.where(dots >= np.sort(dots)[:, -4, None], dots, -np.inf)
    heights = np.maximum(0, 1 + 0.8 * distances)
    for memory, shares in [
        (Memory(X, 0.8, separation=TopK(4)), special.softmax(0.8 * best, 1)),
        (Memory(X, 0.8, separation=Polynomial(9)), np.maximum(dots, 0).astype(float) ** 9),
        (Memory(X, 0.8, score="distance", separation="epanechnikov"), heights > 0),
    ]:
        totals = shares.sum(1, keepdims=True)
        expected = np.where(totals > 0, shares @ X / np.where(totals > 0, totals, 1), Q)
        assert_allclose(memory.retrieve(Q), expected, atol=2e-5)
    assert 0 < heights.any(1).sum() < 9
    assert_allclose(hj.energy(memory, Q), -np.log(1e-9 + heights.sum(1)) / 0.8, atol=1e-3)
    for separation in (TopK(4), Epanechnikov()):
        memory = Memory(X, 0.3, score="distance", separation=separation)
        trace = hj.run(memory, Q, steps=9, observe=lambda s, m=memory: hj.energy(m, s)).trace
        assert np.diff(np.vstack([hj.energy(memory, Q), trace]), axis=0).max() < 1e-5


def test_combinations_that_mean_nothing_are_refused():
    for options, message in [
        ({"score": "distance", "separation": Polynomial(2)}, "positive scores"),
        ({"separation": Epanechnikov()}, "needs distances"),
        ({"separation": "top-k"}, "needs a number"),
        ({"score": lambda q, x: q * x}, "one number"),
    ]:
        with pytest.raises(ValueError, match=message):
            Memory(X, 1, **options)


@pytest.mark.slow
def test_real_valued_recall_and_capacity_follow_the_nearest_neighbour():
    def sharp(patterns):
        return Memory(patterns, 1e6, score="distance")

    shift = np.float32(RNG.normal(size=X.shape) / 2)
    nearest = SCORES["distance"]((X + shift)[:, None], X).argmax(1)
    ends = hj.measure.recalled(sharp(X), X, lambda key, x: x + shift, key=KEY)
    assert_array_equal(ends.success, nearest == np.arange(301))
    assert_allclose(ends.cosine, SCORES["cosine"](X[nearest], X), atol=1e-5)

    curve = hj.measure.capacity(
        sharp,
        8,
        [0.125, 50],
        draw=lambda key, *shape: jax.random.normal(key, shape),
        corrupt=lambda key, x, sigma: x + sigma * jax.random.normal(key, x.shape),
        success=lambda ends, x: jnp.abs(ends - x).max(1) < 1e-3,
        grid={"sigma": [0.0, 50.0]},
        trials=2,
        key=KEY,
        progress=False,
    )
    assert_allclose(curve.retrieved.mean("trial").squeeze(), [[1, 1], [1, 0]], atol=0.04)


def test_masked_patterns_do_not_spoil_the_gradient_of_a_score_function():
    patterns = np.random.default_rng(0).normal(size=(9, 4))

    def slope(memory):
        return jax.grad(lambda query: memory.retrieve(query)[0])(np.ones(4, "f"))

    def cosine(query, pattern):
        return query @ pattern / jax.numpy.linalg.norm(query) / jax.numpy.linalg.norm(pattern)

    masked = hj.modern.Memory(patterns, 5, np.arange(9) < 5, score=cosine)
    np.testing.assert_allclose(
        slope(masked), slope(hj.modern.Memory(patterns[:5], 5, score=cosine)), rtol=1e-4
    )
