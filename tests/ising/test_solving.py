"""Limits, starts, constraints and labels of `solve`, against enumeration and exact algorithms."""

import itertools
import math
import unittest.mock

import dimod
import dimod.testing
import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import hopjax as hj
from hopjax.core import restarts
from hopjax.core.running import deadline
from hopjax.ising import Ising, Qubo, annealers, equality, exactly, max_cut, search, solve
from tests.helpers import KEY
from tests.round_trips import round_trips


def glass(n_units, density, draw=lambda rng, size: rng.choice([-1, 1], size)):
    rng = np.random.default_rng(n_units)
    upper = np.triu(draw(rng, (n_units, n_units)) * (rng.random((n_units, n_units)) < density), 1)
    return Ising(upper + upper.T, draw(rng, n_units), 7)


GLASSES = {
    "bytes": lambda: glass(60, 0.1),
    "16 bits": lambda: glass(60, 0.5, lambda rng, size: rng.integers(-99, 100, size)),
    "32 bits": lambda: glass(60, 0.5, lambda rng, size: rng.integers(-(10**6), 10**6, size)),
    "floats": lambda: glass(60, 0.2, lambda rng, size: 1e-9 * rng.normal(size=size)),
    "dense": lambda: glass(270, 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", GLASSES)
def test_no_flip_of_one_or_two_spins_improves_any_sample(name):
    ising = GLASSES[name]()
    best = solve(ising, key=KEY, restarts=3, steps=2)
    assert best.samples.shape == (3, len(ising.bias)) and best.status == "steps"
    assert_allclose(best.restart_energies, ising.energy(best.samples), rtol=1e-14)
    flips = 1 - 2 * np.eye(len(ising.bias), dtype=np.int8)
    first, second = np.triu_indices(len(flips), 1)
    moves = np.vstack([flips, flips[first] * flips[second]])
    for spins, energy in zip(best.samples, best.restart_energies, strict=True):
        assert ising.energy(moves * spins).min() >= energy


@pytest.mark.slow
@pytest.mark.parametrize("name", GLASSES)
def test_annealing_beats_descent_and_is_the_same_on_any_cores(name, monkeypatch):
    ising = GLASSES[name]()
    descended, annealed = (solve(ising, key=KEY, restarts=67, steps=steps) for steps in (1, 900))
    gain = descended.restart_energies.mean() - annealed.restart_energies.mean()
    assert gain > 0.7 * (descended.restart_energies.mean() - annealed.energy)
    monkeypatch.setattr(restarts, "count_workers", lambda device, n_parts: 1)
    monkeypatch.setattr(restarts, "_SLICE_SECONDS", 0)
    assert_array_equal(solve(ising, key=KEY, restarts=67, steps=900).samples, annealed.samples)


@pytest.mark.parametrize("name", ["bytes", "16 bits", "32 bits"])
def test_an_accelerator_anneals_alike_and_waits_for_no_host_in_a_sweep(name):
    prepared = annealers.prepare(GLASSES[name](), "stochastic", KEY, deadline.Deadline(None))
    states, numbers = np.ones((5, 60), np.int8), np.arange(5, dtype=np.int32)
    arguments = prepared.annealer, states, numbers, search._slice_of((99, 1), 1 / 50, 50, 40, 0)
    count, ends = round_trips(annealers.cool, *arguments)
    assert count <= 41
    assert_array_equal(ends, annealers.cool(*arguments))


@pytest.mark.parametrize("n_bits", [1, 2, 11, 14])
def test_small_problems_are_enumerated(n_bits):
    matrix = np.random.default_rng(n_bits).integers(-999, 1000, (n_bits, n_bits))
    least = min(np.dot(x, matrix @ x) for x in itertools.product([0, 1], repeat=n_bits))
    best = solve(Qubo(matrix), key=KEY, restarts=8)
    assert best.optimal and best.energy == least == best.bits @ matrix @ best.bits
    assert_array_equal(Qubo(matrix).value(best.samples), np.full(8, least))


def test_the_cheapest_fifteen_of_sixty_under_a_large_penalty():
    costs = np.random.default_rng(0).random(60)
    best = solve(Qubo(np.diag(costs - 3000) + 100, 22_500), key=KEY)
    assert best.energy == pytest.approx(np.sort(costs)[:15].sum()) and not best.optimal


def test_a_target_ends_an_endless_search_and_a_start_is_never_lost():
    ising = GLASSES["bytes"]()
    good = solve(ising, key=KEY)
    reached = solve(ising, key=KEY, steps=2 * 10**9, target=good.energy)
    assert reached.status == "target" and reached.energy <= good.energy
    for initial in (good, good.bits, good.samples[np.argsort(good.restart_energies)[:5]]):
        assert solve(ising, key=KEY, steps=3, initial=initial).energy == good.energy
    assert max_cut(nx.cycle_graph(40), key=KEY, time_limit=1e6, target=40).cut == 40


@pytest.mark.parametrize("method", ["stochastic", "both"])
def test_a_time_limit_is_used_and_kept(method, monkeypatch):
    """On a clock that only sweeps advance."""
    now, timed = [0.0], restarts.Pace.timed

    def slowly(pace, length, take_slice, *arguments):
        def slow_slice():
            now[0] += length * 1e-3
            return take_slice(*arguments)

        return timed(pace, length, slow_slice)

    def clock():
        now[0] += 1e-6
        return now[0]

    monkeypatch.setattr(restarts.Pace, "timed", slowly)
    for module in (search, deadline, restarts):
        monkeypatch.setattr(module, "time", unittest.mock.Mock(perf_counter=clock))
    best = solve(GLASSES["bytes"](), key=KEY, time_limit=2, restarts=2, method=method)
    assert best.status == "time limit" and now[0] == pytest.approx(2, abs=0.05)


def test_an_assignment_equals_the_hungarian_algorithms():
    costs, bits = np.random.default_rng(0).integers(100, size=(8, 8)), np.arange(64).reshape(8, 8)
    once = [exactly(1, line) for line in (*bits, *bits.T)]
    best = solve(Qubo(np.diag(costs.ravel())), key=KEY, constraints=once)
    assert best.feasible and best.energy == costs[optimize.linear_sum_assignment(costs)].sum()


def test_a_colouring_by_label():
    graph = nx.petersen_graph()
    clashes = {((a, colour), (b, colour)): 1 for a, b in graph.edges for colour in "rgb"}
    one_each = [exactly(1, [(node, colour) for colour in "rgb"]) for node in graph]
    best = solve(clashes, key=KEY, constraints=one_each)
    colours = dict(label for label, bit in best.by_label.items() if bit)
    assert best.feasible and len(colours) == 10
    assert all(colours[a] != colours[b] for a, b in graph.edges)


@pytest.mark.slow
@pytest.mark.parametrize("n_bits", [12, 40])
def test_a_penalty_grows_until_an_equality_holds_and_infeasibility_is_reported(n_bits):
    """To make the total odd, one small item must be given up for many."""
    weights, costs = np.r_[2 * n_bits - 3, np.full(n_bits - 1, 2)], np.r_[0, -np.ones(n_bits - 1)]
    problem = Qubo(sparse.diags_array(costs))
    best = solve(problem, key=KEY, constraints=equality(weights, 2 * n_bits - 3))
    assert best.feasible and best.energy == 0 and best.optimal == (n_bits == 12)
    hopeless = solve(problem, key=KEY, steps=50, constraints=equality(np.full(n_bits, 2), 3))
    assert not hopeless.feasible and not hopeless.optimal and not hopeless.restart_feasible.any()


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_a_dimod_model_keeps_its_labels_and_energies(vartype):
    labels = ["x", 7, (1, 2), 0, "y", frozenset("a")]
    model = dimod.generators.gnp_random_bqm(labels, 0.7, vartype, random_state=0)
    best, exact = solve(model, key=KEY), dimod.ExactSolver().sample(model).first
    assert best.by_label == exact.sample and best.energy == pytest.approx(exact.energy)


def test_cuts_of_graphs_in_every_form():
    weights = {("a", "b"): 3, ("b", (0, 1)): 2, ((0, 1), "a"): 1}
    both_ways = weights | {pair[::-1]: weight for pair, weight in weights.items()}
    graph = nx.Graph([(*pair, {"weight": weight}) for pair, weight in weights.items()])
    parallel = nx.MultiGraph([pair for pair, weight in weights.items() for _ in range(weight)])
    for form in (weights, both_ways, graph, parallel, dimod.BQM.from_ising({}, weights)):
        best = max_cut(form, key=KEY)
        assert best.cut == 5 and best.by_label["a"] == best.by_label[0, 1] != best.by_label["b"]


@dimod.testing.load_sampler_bqm_tests(hj.ising.Sampler)
class TestSampler(unittest.TestCase):
    def test_its_interface_and_options(self):
        sampler, model = hj.ising.Sampler(), dimod.generators.ran_r(1, 30, seed=0)
        dimod.testing.assert_sampler_api(sampler)
        first, again = (sampler.sample(model, num_reads=5, num_sweeps=99, seed=1) for _ in range(2))
        dimod.testing.assert_sampleset_energies(first, model)
        assert len(first) == 5 and first == again
        warm = sampler.sample(model, initial_states=first, num_sweeps=1)
        assert warm.first.energy == first.first.energy


def test_bad_options_are_refused():
    problem = Qubo(np.eye(3))
    for call, message in [
        (lambda: solve(problem, key=KEY, time_limit=0), "above zero"),
        (lambda: solve(problem, key=KEY, target=math.nan), "one number"),
        (lambda: solve(problem, key=KEY, initial=[1, 0]), "initial"),
        (lambda: solve(problem, key=KEY, initial={0: 1}), "no value for"),
        (lambda: solve(problem, key=KEY, constraints=exactly(1, [0, 3])), "no variable 3"),
        (lambda: solve(problem, key=KEY, constraints=equality([1, 1], 1)), "each of 3"),
        (lambda: equality([0.5, 1], 1), "integers"),
        (lambda: exactly(3, [0, 1]), "only 2"),
        (lambda: solve({"a": 1}, key=KEY), "pair of labels"),
        (lambda: max_cut({(0, 1): 1, (1, 0): 2}, key=KEY), "two different weights"),
        (lambda: max_cut(nx.DiGraph([(0, 1)]), key=KEY), "undirected"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_numbered_variables_line_up_with_arrays_and_other_labels_need_a_dict():
    terms, wanted = {(0, 2): 1, (0, 1): 1, (1, 2): 1}, equality([1, 2, 4], 2)
    for problem in (terms, dimod.BQM.from_qubo(terms)):
        assert solve(problem, key=KEY, constraints=wanted).bits.tolist() == [0, 1, 0]
    with pytest.raises(ValueError, match="dict of coefficients"):
        solve({("a", "c"): 1, ("a", "b"): 1}, key=KEY, constraints=wanted)


@pytest.mark.parametrize("size", [10**8, 10**14])
def test_enumeration_is_exact_under_huge_coefficients(size):
    rng, states = np.random.default_rng(0), np.array(list(itertools.product([0, 1], repeat=10)))
    for _ in range(10):
        qubo, row = Qubo(rng.integers(-9, 9, (10, 10))), size + rng.integers(3, size=10)
        total = int(row[:4].sum())
        best = solve(qubo, key=KEY, constraints=equality(row, total))
        assert best.optimal and best.energy == qubo.value(states[states @ row == total]).min()


def test_a_target_out_of_reach_leaves_the_short_runs_their_share(monkeypatch):
    rng = np.random.default_rng(2)
    sizes, values = rng.integers(1, 100, (2, 40))
    knapsack = Qubo(200 * (np.outer(sizes, sizes) - sizes.sum() * np.diag(sizes)) - np.diag(values))
    run, lengths = search._Worker.run, []

    def counted(worker, temperatures, fraction, longest=2**30):
        lengths.append(longest)
        return run(worker, temperatures, fraction, longest)

    monkeypatch.setattr(search._Worker, "run", counted)
    solve(knapsack, key=KEY)
    without = lengths.count(16)
    solve(knapsack, key=KEY, target=-1e20)
    assert lengths.count(16) - without > 0.9 * without > 100


def test_a_target_is_met_up_to_rounding_and_tiny_weights_count_once():
    ring = {(node, (node + 1) % 30): 0.1 for node in range(30)}
    assert max_cut(ring, key=KEY, target=3).status == "target"
    assert max_cut({(0, 1): 1e-200, (1, 2): 1e-200}, key=KEY).cut == 2e-200


def test_starts_may_be_samples_and_a_sampler_takes_the_first():
    model = dimod.BQM({"a": 1, "b": -1}, {}, 0, "SPIN")
    samples = dimod.ExactSolver().sample(model)
    assert len(solve(model, key=KEY, initial=samples).samples) == 4
    assert len(hj.ising.Sampler().sample(model, initial_states=samples, num_reads=2)) == 2
    assert (
        hj.ising.Sampler().sample(dimod.BQM({}, {}, 1.5, "SPIN"), num_reads=3).first.energy == 1.5
    )


def test_a_feasible_start_is_not_lost_to_a_low_first_penalty():
    rng = np.random.default_rng(0)
    sizes, start = rng.integers(10**5, 10**6, 40), rng.integers(2, size=40)
    needle = equality(sizes, sizes @ start)
    best = solve(Qubo(-np.eye(40)), key=KEY, steps=20, initial=start, constraints=needle)
    assert best.restart_feasible.all() and best.energy <= -start.sum()
