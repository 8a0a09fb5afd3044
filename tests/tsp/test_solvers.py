import itertools
from unittest.mock import Mock

import jax
import numpy as np
import pytest

import hopjax as hj
from tests.helpers import KEY, public_data, published

TEN = hj.tsp.ten_cities()


def lopsided(n, seed=0):
    distances = np.random.default_rng(seed).integers(1, 100, (n, n))
    np.fill_diagonal(distances, 0)
    return distances


def shortest(distances):
    tours = [(0, *rest) for rest in itertools.permutations(range(1, len(distances)))]
    return min(sum(distances[t[i - 1], t[i]] for i in range(len(t))) for t in tours)


def explicit_weights(d, A, B, C, D):
    n = len(d)
    w = np.zeros((n, n, n, n))
    for x, i, y, j in np.ndindex(w.shape):
        travel = d[x, y] * (j == (i + 1) % n) + d[y, x] * (j == (i - 1) % n)
        w[x, i, y, j] = -A * (x == y and i != j) - B * (i == j and x != y) - C - D * travel
    return w.reshape(n * n, n * n)


@pytest.mark.parametrize("distances", [lopsided(5), lopsided(5) + lopsided(5).T])
def test_the_structured_field_is_that_of_the_1985_weights(distances, tmp_path):
    hj.save(tmp_path / "tour", hj.tsp.hopfield_tank(distances, 2, 3, 5, 7, n=6, gain=1))
    network, weights = hj.load(tmp_path / "tour"), explicit_weights(distances, 2, 3, 5, 7)
    np.testing.assert_array_equal(network.wiring.matrix(), weights)
    u = np.random.default_rng(0).normal(size=25)
    np.testing.assert_allclose(network.fields(u), weights @ (1 + np.tanh(u)) / 2 + 30, rtol=1e-5)


def test_chaotic_sweeps_equal_a_loop_over_units():
    distances = lopsided(4) / 200
    weights, u = explicit_weights(distances, 1, 1, 0, 1), np.linspace(-0.3, 0.2, 16)
    result = hj.run(hj.tsp.chen_aihara(distances, gain=3), u, hj.tsp.Chaotic(decay=0.1), steps=5)
    for sweep, unit in np.ndindex(5, 16):
        v = 1 / (1 + np.exp(-6 * u))
        feedback = 0.08 * 0.9**sweep * (v[unit] - 0.65)
        u[unit] = 0.9 * u[unit] + 0.015 * (weights[unit] @ v + 1) - feedback
    np.testing.assert_allclose(result.state, u, atol=1e-6)


def test_under_derived_penalties_the_stable_corners_are_the_tours():
    network = hj.tsp.talavan_yanez(lopsided(4))
    on = np.array(list(itertools.product([False, True], repeat=16)))
    stable = ((network.fields(on) > 0) == on).all(1)
    assert stable.sum() == 24 and hj.tsp.is_permutation(on[stable].reshape(-1, 4, 4)).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "least", "most"),
    [
        ("annealed", 1, 1),
        ("hopfield-tank", 0.08, 0.3),
        ("talavan-yanez", 1, 1),
        ("chaotic", 0.95, 1),
    ],
)
def test_the_ten_cities(method, least, most):
    solution = hj.tsp.solve(TEN, key=KEY, method=method, restarts=32 if least > 0.5 else 200)
    assert least <= solution.restart_valid.mean() <= most
    assert solution.length == solution.restart_lengths[solution.restart_valid].min()
    if method in ("annealed", "chaotic"):
        assert solution.length == pytest.approx(2.690671, abs=1e-6)


def test_a_repaired_tour_is_never_called_valid():
    solution = hj.tsp.solve(TEN, key=KEY, method="hopfield-tank", steps=1, restarts=2, polish=True)
    assert not solution.valid and solution.network_length is None
    assert sorted(solution.tour) == list(range(10))
    assert (
        solution.length == hj.tsp.tour_length(TEN, solution.tour) < solution.restart_lengths.min()
    )


def awkward():
    rng = np.random.default_rng(0)
    points = rng.random((16, 2))
    distances = hj.tsp.from_coordinates(points).distances
    closed = np.triu(rng.random((16, 16)) < 0.2)
    return {
        "small": distances * 1e-3,
        "large": distances * 1e6,
        "past float32": distances * 1e60,
        "repeated": points[np.arange(16) % 6],
        "all in one place": 0 * distances,
        "clusters": points[np.arange(16) % 4] + 1e-3 * points,
        "forbidden legs": np.where(closed | closed.T, 1e9, distances),
        "uphill": distances + np.subtract.outer(points[:, 0], points[:, 0]).clip(0) ** 2,
        "three": lopsided(3),
        "four": points[:4],
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", awkward())
def test_defaults_give_valid_short_tours(name):
    instance = awkward()[name]
    solution = hj.tsp.solve(instance, key=KEY)
    assert solution.valid
    assert solution.length <= 1.04 * hj.tsp.tour_length(instance, hj.tsp.exact(instance))


@pytest.mark.slow
def test_the_core_runs_on_traced_distances_and_matches_the_front_door():
    keys = jax.random.split(KEY, 3)
    stack = np.stack([TEN.distances, np.where(np.eye(10)[::-1], np.nan, TEN.distances)])
    ends = jax.jit(jax.vmap(lambda d: hj.tsp.relax(d, key=keys, observe=lambda v: v.max())))(stack)
    assert ends.valid.tolist() == [[True] * 3, [False] * 3]
    assert ends.trace[0, 0] < 0.5 < ends.trace[0, -1]
    lengths = [hj.tsp.tour_length(TEN, hj.tsp.decode(outputs)) for outputs in ends.outputs[0]]
    np.testing.assert_allclose(lengths, hj.tsp.solve(TEN, key=KEY, restarts=3).restart_lengths)


@pytest.mark.parametrize("n", [3, 4, 8])
def test_the_exact_solver_matches_enumeration(n):
    distances = lopsided(n, seed=n)
    assert hj.tsp.tour_length(distances, hj.tsp.exact(distances)) == shortest(distances)


def neighbours(tour):
    for turn in range(len(tour)):
        t = tour[turn:] + tour[:turn]
        for j in range(2, len(t)):
            yield t[:j][::-1] + t[j:]
            for size in range(1, min(j, 4)):
                yield t[size:j] + t[:size] + t[j:]
                yield t[size:j] + t[:size][::-1] + t[j:]


@pytest.mark.slow
@pytest.mark.parametrize("distances", [lopsided(4), lopsided(25), lopsided(25) + lopsided(25).T])
def test_local_search_ends_where_no_move_helps(distances):
    starts = [np.random.default_rng(seed).permutation(len(distances)) for seed in range(4)]
    for start, tour in zip(starts, hj.tsp.local_search(distances, starts).tolist(), strict=True):
        length = hj.tsp.tour_length(distances, tour)
        assert length <= hj.tsp.tour_length(distances, start)
        assert length <= hj.tsp.tour_length(distances, list(neighbours(tour))).min()


def test_a_traced_tour_counted_from_one_is_marked():
    assert (jax.jit(lambda tour: hj.tsp.local_search(TEN, tour))(np.arange(1, 11)) == -1).all()


def test_nearest_neighbour():
    line = [[0, 0], [10, 0], [1, 0], [-2, 0]]
    assert hj.tsp.nearest_neighbour(line, [0, 1]).tolist() == [[0, 2, 3, 1], [1, 2, 0, 3]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hj.tsp.tour_length(TEN, np.arange(1, 11)), "counts cities from 1"),
        (lambda: hj.tsp.tour_length(TEN, [0, 0, *range(2, 10)]), "leaves out city 1"),
        (lambda: hj.tsp.tour_length(TEN, [*range(10), 0]), "without coming back"),
        (lambda: hj.tsp.solve(np.where(np.eye(4)[::-1], np.nan, 1), key=KEY), r"\[0, 3\] is NaN"),
        (lambda: hj.tsp.solve(np.ones((4, 5)), key=KEY), "square"),
        (lambda: hj.tsp.solve(np.zeros((2001, 2)), key=KEY), "3 to 2,000 cities"),
        (lambda: hj.tsp.solve(np.zeros((10**6, 2)), key=KEY), "3 to 5,000 cities"),
        (lambda: hj.tsp.exact(np.zeros((23, 2))), "3 to 22 cities"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("name", ["burma14.tsp", "gr17.tsp", "br17.atsp"])
def test_the_exact_solver_finds_published_optima(name):
    instance, optima = hj.tsp.read(public_data("tsplib", name)), published("tsplib", "optima.csv")
    assert hj.tsp.tour_length(instance, hj.tsp.exact(instance)) == optima[name.split(".")[0]]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["berlin52", "gr96", "d198"])
def test_tours_of_public_instances_are_short(name):
    solution = hj.tsp.solve(hj.tsp.read(public_data("tsplib", f"{name}.tsp")), key=KEY)
    assert solution.valid and solution.length < 1.04 * published("tsplib", "optima.csv")[name]


def test_a_time_limit_allows_fewer_restarts_and_then_fewer_steps(monkeypatch):
    """On a clock on which each step takes a millisecond."""
    now = [0.0]

    def timed(pace, length, take_slice, *arguments):
        now[0] += length * 1e-3
        pace.rate, pace.length = 1000, 50
        return take_slice(*arguments)

    monkeypatch.setattr("hopjax.core.restarts.Pace.timed", timed)
    monkeypatch.setattr("hopjax.core.restarts.count_workers", lambda device, n_parts: 1)
    monkeypatch.setattr("hopjax.core.running.deadline.time", Mock(perf_counter=lambda: now[0]))
    cities = hj.tsp.from_coordinates(np.random.default_rng(0).random((50, 2)))
    for limit, n_restarts in [(2, 3), (0.3, 1)]:
        now[0] = 0
        solution = hj.tsp.solve(cities, key=KEY, time_limit=limit)
        assert solution.valid and len(solution.restart_valid) == n_restarts
        assert 0.8 * limit < now[0] <= limit
