import itertools

import jax
import numpy as np
import pytest
from scipy import sparse

import hopjax as hj
from hopjax.ising import Graph, Ising, Qubo
from tests.helpers import KEY, public_data, published

BITS = np.array(list(itertools.product([0, 1], repeat=10)))
SPINS = 2 * BITS - 1
Q = np.random.default_rng(0).integers(-9, 10, (10, 10))
VALUES = np.array([x @ Q @ x for x in BITS])


def test_a_small_qubo_as_spins():
    ising = Qubo([[-1, 3], [0, -2]]).to_ising()
    energies = hj.energy(ising.network(), [[-1, -1], [-1, 1], [1, -1], [1, 1]]) + ising.offset
    assert energies.tolist() == [0, -2, -1, 0]


def test_every_conversion_keeps_every_value():
    ising = Qubo(sparse.coo_array(Q), 5).to_ising()
    graph, constant = ising.to_graph()
    sides = np.column_stack([SPINS, np.ones(len(SPINS))])
    for values in (
        Qubo(Q, 5).value(BITS),
        ising.energy(SPINS),
        ising.to_qubo().value(BITS),
        constant - graph.cut(sides),
        constant + graph.to_ising().energy(-sides),
        hj.energy(ising.network(), SPINS) + ising.offset,
    ):
        np.testing.assert_array_equal(values, VALUES + 5)
    np.testing.assert_array_equal(
        Ising(Q, Q[0]).energy(SPINS), [-s @ Q @ s / 2 - Q[0] @ s for s in SPINS]
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", ["stochastic", "graded"])
def test_solvers_reach_what_enumeration_finds(method):
    weights = np.triu(Q, 1)
    cuts = [(weights * np.not_equal.outer(s, s)).sum() for s in SPINS]
    best = hj.ising.max_cut(weights, key=KEY, method=method)
    assert best.cut == max(cuts) == (weights * np.not_equal.outer(best.sides, best.sides)).sum()
    assert hj.ising.max_cut(1 - np.eye(3), key=KEY, method=method).cut == 2
    assert hj.ising.max_cut(np.zeros((3, 3)), key=KEY, method=method).cut == 0


@pytest.mark.slow
@pytest.mark.parametrize("unit", [1, 1e-40, 0.37, 1e40])
@pytest.mark.parametrize("method", ["auto", "both"])
def test_the_unit_of_a_qubo_does_not_matter(unit, method):
    best = hj.ising.solve(Qubo(Q * unit), key=KEY, method=method)
    assert best.bits @ Q @ best.bits == VALUES.min()
    assert best.energy == pytest.approx(VALUES.min() * unit, rel=1e-12, abs=0)


@pytest.mark.slow
def test_a_large_penalty_does_not_hide_the_cost():
    four_of_twelve = 1000 * (np.ones((12, 12)) - 8 * np.eye(12)) - np.diag(np.arange(1, 13))
    assert hj.ising.solve(Qubo(four_of_twelve, 16_000), key=KEY, method="stochastic").energy == -42


@pytest.mark.slow
def test_the_cores_map_over_networks():
    def lowest(weights):
        network, keys = hj.DenseNetwork(weights), jax.random.split(KEY, 8)
        ends = (
            hj.ising.anneal(network, 30, 3, key=keys, steps=300),
            hj.ising.relax(network, key=keys),
        )
        return [hj.energy(network, states).min() for states in ends]

    stack = np.stack([Q + Q.T, -Q - Q.T]) * (1 - np.eye(10))
    exact = [min(-s @ w @ s / 2 for s in SPINS) for w in stack]
    annealed, relaxed = jax.jit(jax.vmap(lowest))(stack)
    assert annealed.tolist() == exact
    np.testing.assert_allclose(relaxed, exact, rtol=0.1)


@pytest.mark.parametrize(
    "text",
    [
        "4 3\n1 2 1\n3 2 1\n1 3 1\n",
        "\ufeffA triangle\r\n4 3 \r\n\r\n1\t2\t1\r\n2\t3\t1\r\n3\t1\t1",
        "4,3\n1,2\n2,3\n1,3\n",
        "4;5\n1;2;0,5\n2;1;0,5\n2;3;1\n1;3;1\n4;4;7\n",
    ],
)
def test_graphs_read_alike_however_they_are_saved(tmp_path, text):
    (tmp_path / "graph").write_bytes(text.encode())
    weights = hj.ising.read_graph(tmp_path / "graph").weights.toarray()
    assert weights.tolist() == np.pad(1 - np.eye(3), (0, 1)).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no edges"),
        ("7\n1 2 1\n2 3 1\n", "line 1 holds one number"),
        ("3 3\n1 2 1\n2 3 1\n", "announces 3 edges but lists 2"),
        ("3 2\n1 2 1\n2 3", "line 3, needs two nodes and a weight"),
        ("3 2\n1 3 1\n0 1 1", "line 3.*from 1 to 3"),
        ("3 1\n1 2 nan", "finite"),
        ("99999999999 1\n1 2 1", "1 to 1,000,000"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, message):
    (tmp_path / "graph").write_text(text)
    with pytest.raises(ValueError, match=message):
        hj.ising.read_graph(tmp_path / "graph")


def test_a_graph_may_be_symmetric_only_up_to_rounding():
    weights = Graph([[0, 0.1 + 0.2], [0.3, 0]]).weights
    assert weights[0, 1] == weights[1, 0] == pytest.approx(0.3)


@pytest.mark.slow
def test_the_cores_end_at_local_minima_and_mark_bad_runs():
    ten_of_fifty = Qubo(np.ones((50, 50)) - 20 * np.eye(50), 100)
    ends = hj.ising.relax(ten_of_fifty.to_ising().network(), key=KEY, steps=20_000)
    assert ten_of_fifty.value(ends) == 0

    def cores(weights):
        network = hj.DenseNetwork(weights)
        return hj.ising.anneal(network, 2, 1, key=KEY, steps=3), hj.ising.relax(
            network, key=KEY, steps=3
        )

    np.testing.assert_array_equal(jax.jit(cores)(np.full((4, 4), np.nan)), -128)


def test_bad_problems_are_refused():
    with pytest.raises(ValueError, match="two different weights"):
        Graph([[0, 1], [2, 0]])
    with pytest.raises(ValueError, match="NaN"):
        Qubo([[np.nan]])
    with pytest.raises(TypeError, match="Say what the matrix is"):
        hj.ising.solve(Q, key=KEY)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["G1", "G11", "G14"])
def test_cuts_of_public_graphs_are_large(name):
    graph = hj.ising.read_graph(public_data("gset", f"{name}.txt"))
    best_known = published("gset", "best_known.csv")[name]
    assert 0.99 * best_known <= hj.ising.max_cut(graph, key=KEY).cut <= best_known
    assert name != "G11" or graph.weights.sum() == 2 * 34
