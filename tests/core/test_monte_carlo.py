"""Rules, orders, temperatures for each cue and tempering, against enumeration and plain loops."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.extend.random import threefry_2x32
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats

import hopjax as hj
from hopjax.core.backend.keys import step_key, thermal_noise
from hopjax.core.backend.orders import draws_with_replacement
from hopjax.core.running import slices
from tests.helpers import KEY, assert_same
from tests.reference import random_spins
from tests.round_trips import round_trips

# Two triangles that cannot be satisfied, joined by an edge and a tail. No field is ever zero.
_UPPER = np.zeros((6, 6), int)
_UPPER[[0, 0, 1, 1, 2, 3, 4], [1, 2, 2, 3, 3, 4, 5]] = -1, -2, -1, 2, 1, -1, 1
WEIGHTS, BIAS = _UPPER + _UPPER.T, np.array([0.5, -0.25, 0.5, 0.25, -0.5, 0.25])
STATES = np.array(list(itertools.product([-1, 1], repeat=6)))
ENERGIES = -np.einsum("si,ij,sj->s", STATES, WEIGHTS, STATES) / 2 - STATES @ BIAS
LADDER = np.array([1.3, 2.0, 3.5])

FORMS = {
    "dense": lambda: hj.DenseNetwork(WEIGHTS, BIAS),
    "sparse": lambda: hj.SparseNetwork.from_matrix(WEIGHTS, BIAS),
}
ORDERS = ["random", "replacement", "sequential", "colours"]
RULES = ["glauber", "metropolis"]


def order_named(name, network):
    return hj.colour_classes(network) if name == "colours" else name


def glass(shape=(6, 4), size=1, **options):
    return hj.lattice(shape, size * random_spins(np.random.default_rng(0), 2, *shape), **options)


def fit(states, temperature, energies=ENERGIES):
    """The p-value of independent samples under Boltzmann's distribution."""
    numbers = (np.asarray(states) > 0) @ 2 ** np.arange(6)[::-1]
    expected = np.exp(-energies / temperature)
    expected *= len(numbers) / expected.sum()
    return stats.chisquare(np.bincount(numbers, minlength=64), expected).pvalue


def combinations():
    for order, rule, tempers, form in itertools.product(ORDERS, RULES, [False, True], FORMS):
        if (order, form) != ("colours", "dense"):
            is_quick = tempers == (rule == "metropolis") and form == "sparse"
            yield pytest.param(
                order, rule, tempers, form, marks=() if is_quick else pytest.mark.slow
            )


@pytest.mark.parametrize(("order", "rule", "tempers", "form"), list(combinations()))
def test_every_combination_samples_boltzmanns_distribution(order, rule, tempers, form):
    network = FORMS[form]()
    order = order_named(order, network)
    dynamics = (
        hj.Tempering(LADDER, order, rule) if tempers else hj.Asynchronous(order, LADDER, rule=rule)
    )
    ends = hj.run(network, np.ones((20_000, 1, 6)), dynamics, steps=200, key=KEY).state
    for row, temperature in enumerate(LADDER):
        assert fit(ends[:, row], temperature) > 1e-5  # of 84 such tests
        assert fit(ends[:, row], 1.15 * temperature) < 1e-5


@pytest.mark.slow
def test_tempering_that_swaps_blindly_fails_the_same_test():
    class Blind(hj.Tempering):
        def _exchange(self, step, swaps, energies, states):
            return super()._exchange(step, swaps, 0 * energies, states)

    ends = hj.run(FORMS["dense"](), np.ones((20_000, 1, 6)), Blind(LADDER), steps=50, key=KEY).state
    assert fit(ends[:, 0], LADDER[0]) < 1e-5


@pytest.mark.slow
def test_tempering_with_a_key_for_each_ladder_and_an_input_for_each_row():
    fields = np.outer([0.3, -0.4, 0.8], [1, 0, -1, 1, 1, -1])
    keys = jax.random.split(KEY, (20_000, 1))
    network, dynamics = FORMS["dense"](), hj.Tempering(LADDER)
    ends = hj.run(network, np.ones(6), dynamics, steps=60, key=keys, input=fields).state
    for row, temperature in enumerate(LADDER):
        assert fit(ends[:, row], temperature, ENERGIES - STATES @ fields[row]) > 1e-4
    assert np.abs(np.corrcoef(ends[:, 0].T, ends[:, 1].T)[:6, 6:]).max() < 4.5 / 20_000**0.5
    alone = hj.run(network, np.ones(6), dynamics, steps=60, key=keys[7, 0][None], input=fields)
    assert_array_equal(alone.state, ends[7])


@pytest.mark.slow
def test_swap_rates_match_enumeration_and_continue():
    network, dynamics = FORMS["sparse"](), hj.Tempering(LADDER)
    first = hj.run(network, np.ones((50, 3, 6)), dynamics, steps=1001, key=KEY)
    result = hj.run(network, first, dynamics, steps=999, key=KEY)
    assert_same(result, hj.run(network, np.ones((50, 3, 6)), dynamics, steps=2000, key=KEY))
    weights = np.exp(-ENERGIES / LADDER[:, None])
    weights /= weights.sum(1, keepdims=True)
    gaps = np.subtract.outer(ENERGIES, ENERGIES)
    exact = [
        weights[k]
        @ np.exp(np.minimum(0, gaps * (1 / LADDER[k] - 1 / LADDER[k + 1])))
        @ weights[k + 1]
        for k in range(2)
    ]
    assert_allclose(result.memory.swap_rates.mean(0), exact, atol=0.01)
    assert_array_equal(result.memory.tried, np.tile([1000, 1000, 0], (50, 1)))
    assert_array_equal(np.sort(result.memory.replica), np.tile([0, 1, 2], (50, 1)))


@pytest.mark.slow
@pytest.mark.parametrize("order", ORDERS)
def test_chains_of_one_batch_are_uncorrelated(order):
    network = glass((8, 8))
    hot = hj.Asynchronous(order_named(order, network), 6.0)
    start = random_spins(np.random.default_rng(1), 40, 64)
    trace = hj.run(network, start, hot, steps=4000, key=KEY, observe=lambda s: s, every=20).trace
    by_chain = np.moveaxis(trace, 1, 0).reshape(40, -1)
    scores = np.corrcoef(by_chain)[np.triu_indices(40, 1)] * by_chain.shape[1] ** 0.5
    assert abs(scores.mean()) < 0.2 and np.abs(scores).max() < 5


@pytest.mark.slow
@pytest.mark.parametrize("temperature", [1.5, 2.0])
def test_one_pattern_relaxes_as_mean_field_theory_says(temperature):
    pattern = hj.patterns.random(KEY, 1, 4000)
    cues = hj.patterns.flip(KEY, np.repeat(pattern, 256, 0), count=1800)

    def relaxation_time(order):
        dynamics, network = hj.Asynchronous(order, temperature), hj.classic.hebbian(pattern)
        result = hj.run(network, cues, dynamics, steps=2, key=jax.random.split(KEY, 256))
        return -2 / np.log(hj.overlap(result.state, pattern).mean() / 0.1)

    theory = 1 / (1 - 1 / temperature)
    assert relaxation_time("replacement") == pytest.approx(theory, rel=0.1)
    assert relaxation_time("random") < 0.7 * theory


def test_noise_is_threefrys_in_any_layout():
    secret, streams = jax.random.key_data(KEY), np.int32([0, 5, 2])
    counters = [np.uint32([*range(4), *[stream + 1] * 4]) for stream in streams]
    words = np.stack([threefry_2x32(secret, row)[:7] for row in counters])
    uniforms = ((words >> 9) + 0.5) / 2**23
    assert_array_equal(thermal_noise(lambda u: u, KEY, streams, 7), uniforms)
    assert_array_equal(thermal_noise(lambda u: u, KEY, streams, 7, axis=0), uniforms.T)


@pytest.mark.slow
@pytest.mark.parametrize("rule", RULES)
def test_visits_with_replacement_equal_a_plain_loop(rule):
    rng = np.random.default_rng(0)
    weights, start = rng.integers(-3, 4, (41, 41)), random_spins(rng, 9, 41)
    clamped = rng.random((9, 41)) < 0.2
    expected = start.copy()
    for step in range(3):
        key = step_key(KEY, step)
        uniforms = np.asarray(thermal_noise(lambda u: u, key, np.arange(9), 41), float)
        for unit, u in zip(np.asarray(draws_with_replacement(key, 41)), uniforms.T, strict=True):
            field, spin = expected @ weights[unit], expected[:, unit]
            if rule == "glauber":
                new = np.where(u < 1 / (1 + np.exp(-2 * field / 7)), 1, -1)
            else:
                new = np.where(u < np.exp(-2 * spin * field / 7), -spin, spin)
            expected[:, unit] = np.where(clamped[:, unit], spin, new)
    dynamics = hj.Asynchronous("replacement", 7.0, clamped=clamped, rule=rule)
    for network in (hj.DenseNetwork(weights), hj.SparseNetwork.from_matrix(weights)):
        assert_array_equal(hj.run(network, start, dynamics, steps=3, key=KEY).state, expected)


@pytest.mark.slow
def test_recall_with_replacement_ends_only_at_fixed_points():
    pattern = hj.patterns.random(KEY, 1, 50)
    network, cue = hj.classic.hebbian(pattern), pattern[0].at[0].multiply(-1)

    def recall():
        return hj.recall(
            network, cue, hj.Asynchronous("replacement"), key=jax.random.split(KEY, 400)
        )

    result = recall()
    assert result.converged.all() and (result.state == pattern).all()
    assert result.steps.mean() == pytest.approx(1 / (1 - 0.98**50), abs=0.2)
    with hj.fast_paths(False):
        assert_same(recall(), result)


@pytest.mark.slow
@pytest.mark.parametrize("kind", [hj.Asynchronous, hj.Synchronous])
def test_each_cue_runs_as_it_would_at_its_temperature_alone(kind):
    network, start = glass(), random_spins(np.random.default_rng(0), 4, 3, 24)
    temperatures = np.array([0, 0.7, 3])
    mixed = hj.run(network, start, kind(temperature=temperatures), steps=5, key=KEY).state
    for row, temperature in enumerate(temperatures):
        alone = hj.run(network, start, kind(temperature=temperature), steps=5, key=KEY).state
        assert_array_equal(mixed[:, row], alone[:, row])


def cases():
    for order, tempers, size in itertools.product(ORDERS, [False, True], [1, 100, 0.375]):
        is_quick = (order, tempers, size) in [("colours", True, 1), ("replacement", False, 100)]
        yield pytest.param(order, tempers, size, marks=() if is_quick else pytest.mark.slow)


@pytest.mark.slow
@pytest.mark.parametrize(("order", "tempers", "size"), list(cases()))
def test_lanes_threads_and_accelerators_equal_the_plain_step(order, tempers, size, monkeypatch):
    monkeypatch.setattr(slices, "_VISITS_PER_WORKER", 1)
    rng = np.random.default_rng(0)
    network, start = (
        glass(size=size, bias=size * rng.integers(-1, 2, 24)),
        random_spins(rng, 13, 3, 24),
    )
    order, ladder = order_named(order, network), size * LADDER
    held = hj.Asynchronous(order, ladder - ladder[0], "keep", rng.random((13, 3, 24)) < 0.2)
    dynamics = hj.Tempering(ladder, order, "metropolis") if tempers else held

    def run(key):
        def observe(states, memory):
            return hj.energy(network, states), states, memory

        return hj.run(
            network, start, dynamics, steps=800, key=key, observe=observe, every=3, burn_in=5
        )

    with hj.fast_paths(False):
        plain = run(KEY)
    monkeypatch.setattr("hopjax.core.driver.try_at_once", lambda call: None)
    assert plain.trace[0].shape == (265, 13, 3)
    assert_same(run(KEY), plain)
    assert_same(round_trips(run, KEY)[1], plain)


@pytest.mark.slow
@pytest.mark.parametrize(
    "build",
    [
        lambda x: hj.classic.hebbian(x),
        lambda x: hj.classic.hebbian(x[:1], bias=x[1] / 4),
        lambda x: hj.classic.projection(x) + 0.5 * hj.classic.hebbian(x),
    ],
    ids=["matrix", "overlaps", "sum"],
)
def test_observed_energies_come_from_the_caches_and_are_right(build):
    patterns = hj.patterns.random(KEY, 9, 64)
    network, warm = build(patterns), hj.Asynchronous(temperature=0.8)

    def trace(observe):
        return hj.run(network, patterns, warm, steps=5, key=KEY, observe=observe).trace

    states = trace(lambda states: states)
    assert_allclose(trace(lambda s: hj.energy(network, s)), hj.energy(network, states), atol=1e-4)
    other = hj.classic.hebbian(patterns[:2])
    assert_allclose(trace(lambda s: hj.energy(other, s)), hj.energy(other, states), atol=1e-4)


@pytest.mark.slow
def test_an_observed_energy_keeps_its_gradient_and_its_checks():
    def trace(bias, observe):
        network, warm = hj.DenseNetwork(WEIGHTS, bias), hj.Asynchronous(temperature=2.0)
        return hj.run(
            network, STATES, warm, steps=3, key=KEY, observe=lambda s: observe(network, s)
        ).trace

    slope = jax.grad(lambda bias: trace(bias, hj.energy).sum())(jnp.asarray(BIAS))
    assert_allclose(slope, -trace(BIAS, lambda _, states: states).sum((0, 1)))

    def lopsided(weights):
        network = hj.DenseNetwork(weights)
        return hj.run(
            network, STATES, steps=1, key=KEY, observe=lambda s: hj.energy(network, s)
        ).trace

    assert np.isnan(jax.jit(lopsided)(_UPPER)).all()
    with pytest.raises(ValueError, match="not symmetric"):
        lopsided(_UPPER)


def test_colour_classes_are_proper_and_two_on_any_bipartite_graph():
    classes = hj.colour_classes(hj.lattice((4, 6)))
    assert_array_equal(classes.colours, np.indices((4, 6)).sum(0).ravel() % 2)
    rng = np.random.default_rng(0)
    sides, edges = rng.random(300) < 0.5, rng.random((300, 300)) < 0.005
    across = hj.SparseNetwork.from_matrix(1 * (edges & (sides[:, None] != sides)))
    assert hj.colour_classes(across).n_colours == 2
    tangle = sparse.random_array((300, 300), density=0.05, rng=rng)
    colours = np.asarray(hj.colour_classes(hj.SparseNetwork.from_matrix(tangle)).colours)
    assert ((colours[tangle.row] != colours[tangle.col]) | (tangle.row == tangle.col)).all()


def test_a_sweep_by_colours_never_waits_for_the_host():
    def run(bonds, steps):
        network = hj.lattice((6, 4), bonds)
        warm = hj.Asynchronous(hj.colour_classes(network), 2.0)
        return hj.run(network, np.ones((3, 24)), warm, steps=steps, key=KEY).state

    bonds = random_spins(np.random.default_rng(0), 2, 6, 4)
    (few, _), (many, ends) = (round_trips(lambda b, n=n: run(b, n), bonds) for n in (1, 41))
    assert many - few <= 40  # between the sweeps
    assert_array_equal(ends, run(bonds, 41))


def test_a_lattice_has_the_energy_of_its_bonds():
    rng = np.random.default_rng(0)
    bonds, spins = rng.integers(-3, 4, (3, 2, 3, 5)), random_spins(rng, 2, 3, 5)
    expected = -sum((bonds[axis] * spins * np.roll(spins, -1, axis)).sum() for axis in range(3))
    assert hj.energy(hj.lattice((2, 3, 5), bonds), spins.ravel()).item() == expected


def test_bad_settings_are_refused():
    def run(network, dynamics, n_cues=3):
        return hj.run(network, np.ones((n_cues, network.n_units)), dynamics, steps=1, key=KEY)

    for call, message in [
        (lambda: hj.Tempering([1.0]), "two or more"),
        (lambda: hj.Tempering([0, 1.0]), "above zero"),
        (lambda: hj.Asynchronous(rule="wolff"), "rule must be"),
        (lambda: hj.Asynchronous(temperature=[1, -1]), "at least 0"),
        (lambda: run(glass(), hj.Tempering(LADDER), 4), "temperatures have shape"),
        (lambda: run(hj.DenseNetwork(_UPPER), hj.Tempering(LADDER)), "not symmetric"),
        (lambda: run(glass((8, 3)), hj.Asynchronous(hj.colour_classes(glass()))), "other edges"),
        (lambda: hj.lattice((4, 4), np.ones((3, 4, 4))), "bonds has shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    lopsided = jax.jit(lambda w: run(hj.DenseNetwork(w), hj.Tempering(LADDER)))(_UPPER)
    assert (lopsided.status == hj.Status.INVALID.value).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "dynamics", [hj.Asynchronous(temperature=5.0), hj.Synchronous(5.0), hj.Tempering([4.0, 5.0])]
)
def test_cues_that_share_a_broadcast_key_run_as_under_that_key_alone(dynamics):
    network, keys, states = hj.lattice((8, 8)), jax.random.split(KEY, 3), np.ones((3, 2, 2, 64))
    ends = hj.run(network, states, dynamics, steps=9, key=keys[:, None, None]).state
    alone = [hj.run(network, states[0], dynamics, steps=9, key=key).state for key in keys]
    np.testing.assert_array_equal(ends, alone)
    assert (ends[:, 0] != ends[:, 1]).mean() > 0.3


@pytest.mark.slow
def test_tempering_refuses_self_couplings():
    full, loops = hj.DenseNetwork(np.ones((4, 4))), hj.SparseNetwork(range(4), range(4), [1] * 4, 4)

    def status(network):
        return hj.run(network, np.ones((2, 4)), hj.Tempering([1, 2]), steps=1, key=KEY).status

    for network in (full, loops, 2 * full):
        with pytest.raises(ValueError, match="zero diagonal"):
            status(network)
    assert (jax.jit(status)(full) == hj.Status.INVALID.value).all()
    assert (status(full - loops) == hj.Status.STEP_LIMIT.value).all()


def test_a_sum_of_sparse_networks_is_coloured_by_all_its_edges():
    ring = hj.lattice((9,))
    second = hj.SparseNetwork(np.arange(9), (np.arange(9) + 2) % 9, np.ones(9), 9)
    colours = np.asarray(hj.colour_classes(2 * ring + second).colours)
    assert all((colours != np.roll(colours, gap)).all() for gap in (1, 2))
