"""Hebb's rule on graphs and with weights, Willshaw's rule, and pseudo-inverse pairs."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import load_digits

import hopjax as hj
from tests import reference
from tests.helpers import KEY
from tests.reference import random_spins

RNG = np.random.default_rng(0)
X = random_spins(RNG, 37, 30).astype(int)


@pytest.mark.parametrize(
    "form", [sparse.coo_array, sparse.csr_matrix, sparse.csc_array, sparse.lil_array]
)
def test_weights_lie_on_the_edges_of_a_graph_and_act_from_column_to_row(form):
    rows, columns = RNG.integers(30, size=(2, 400))  # with repeats and loops
    graph = form(sparse.coo_array((RNG.integers(3, size=400) / 2, (rows, columns)), (30, 30)))
    before = graph.copy()
    expected = reference.hebb(X) * (graph.toarray() != 0)
    assert_array_equal(hj.classic.hebbian(X, 1, graph=graph).matrix(), expected)
    traced = jax.jit(lambda x, count: hj.classic.hebbian(x, 1, count, graph=graph).matrix())(X, 33)
    assert_array_equal(traced, reference.hebb(X[:33]) * (graph.toarray() != 0))
    assert graph.dtype == before.dtype and (graph != before).nnz == 0


@pytest.mark.parametrize("in_degree", [1, 40, 150, 199])
def test_a_random_graph_has_a_fixed_in_degree_and_uniform_sources(in_degree):
    edges = hj.classic.random_graph(KEY, 200, in_degree).toarray()
    assert (edges.sum(1) == in_degree).all() and not edges.diagonal().any()
    assert stats.chisquare(edges.sum(0).reshape(10, -1).sum(1)).pvalue > 1e-3


def test_weighted_and_real_patterns_give_their_matrix_and_its_sweeps():
    factors, vectors = RNG.normal(size=37), RNG.normal(size=(37, 30))
    for rows, network in [
        (X, hj.classic.hebbian(X, weights=factors)),
        (vectors, hj.OuterProducts(vectors, factors)),
    ]:
        matrix = (1 - np.eye(30)) * (rows.T * factors @ rows) / 30
        assert_allclose(network.matrix(), matrix, atol=1e-5)
        ends = hj.run(network, X, hj.Asynchronous("sequential"), steps=1).state
        assert_array_equal(ends, [reference.sweep(matrix, np.zeros(30), s, range(30)) for s in X])


def test_examples_and_features_have_their_overlaps():
    archetypes = hj.patterns.random(KEY, 3, 2000)
    examples = hj.patterns.examples(jax.random.key(1), archetypes, 50, 0.4)
    assert_allclose(hj.overlap(examples, archetypes).mean(1), 0.4 * np.eye(3), atol=0.03)
    mixed = hj.patterns.from_features(KEY, archetypes[:1], 9)
    assert_array_equal(abs(hj.overlap(mixed, archetypes[0])), np.ones(9))


def test_willshaws_rule_completes_sparse_patterns_under_k_winners():
    on = np.argsort(RNG.random((150, 400)))[:, :8]
    patterns, cues = np.zeros((2, 150, 400), bool)
    np.put_along_axis(patterns, on, True, 1)
    np.put_along_axis(cues, on[:, :5], True, 1)
    network, joined = hj.classic.willshaw(patterns), (patterns.T @ patterns).astype(int)
    assert_array_equal(network.fields(cues), cues @ joined - 7.5)
    result = hj.recall(network, cues, hj.KWinners(8))
    assert result.converged.all() and ((result.state > 0) == patterns).all()


def test_k_winners_breaks_ties_by_state_and_then_by_number():
    network = hj.DenseNetwork(np.zeros((5, 5)), bias=[0, 0, 2, 0, 0])

    def winners(k):
        return hj.run(network, [0, 0, 0, 1, 0], hj.KWinners(k), steps=1)

    ends = jax.vmap(winners)(np.array([1, 2, 3, 6]))
    assert_array_equal(ends.state[:3] > 0, [[0, 0, 1, 0, 0], [0, 0, 1, 1, 0], [1, 0, 1, 1, 0]])
    assert ends.status[3] == hj.Status.INVALID.value


@pytest.mark.slow
def test_the_pseudo_inverse_holds_ten_digits_with_their_labels_where_hebb_holds_none():
    digits = load_digits().data[:10] > 7
    for labels in (np.eye(10, dtype=bool), random_spins(RNG, 10, 64)):
        for kind, count in [
            (hj.classic.BidirectionalProjection, 10),
            (hj.classic.BidirectionalMemory, 0),
        ]:
            memory = kind(digits, labels)
            for result in (memory.recall(digits), memory.recall(right=labels)):
                assert np.equal(result.state, memory.patterns).all(1).sum() == count


@pytest.mark.parametrize("k", [0, 1, 17, 40])
@pytest.mark.parametrize("scale", [1, 0.37, 1e-20])
def test_k_winners_are_the_first_of_a_sort(k, scale):
    rng = np.random.default_rng(0)
    weights, states = rng.integers(-1, 2, (40, 40)), rng.choice([-1, 1], (30, 40))
    ends = hj.run(hj.DenseNetwork(weights, scale=scale), states, hj.KWinners(k), steps=1).state
    ranks = np.lexsort([-states, -states @ weights.T]).argsort()
    assert (ends == np.where(ranks < k, 1, -1)).all()
