from functools import partial

import jax
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import hopjax as hj
from tests.helpers import KEY
from tests.reference import random_spins, spins

measure = hj.measure
ONES = np.ones((400, 51))
MAJORITY = hj.classic.hebbian(ONES[0])  # synchronous updates take a clear majority's sign
FROZEN, KEEP = hj.DenseNetwork(np.zeros((51, 51))), hj.Synchronous(tie="keep")


def test_stability_says_yes_no_no():
    patterns = spins("++++++", "+++++-", "++++-+")
    assert measure.stability(hj.classic.hebbian(patterns), patterns).tolist() == [
        True,
        False,
        False,
    ]


@pytest.mark.slow
def test_a_network_that_does_nothing_shows_the_noise_itself():
    options = {"key": KEY, "dynamics": KEEP}
    assert measure.final_overlaps(FROZEN, ONES, 0.2, **options).mean() == pytest.approx(
        0.6, abs=0.03
    )
    exact = measure.recall_rate(FROZEN, ONES, 0.02, **options)
    assert stats.binomtest(round(400 * float(exact)), 400, 0.98**51).pvalue > 1e-4
    starts = np.array([-51, 1, 31, 51]) / 51
    assert_allclose(measure.retrieval_map(FROZEN, ONES, starts, **options), starts, rtol=1e-5)
    assert measure.basin_radius(FROZEN, ONES, threshold=0.8, **options) == pytest.approx(5 / 51)


@pytest.mark.slow
def test_one_pattern_has_a_basin_of_just_under_a_half():
    options = {"key": KEY, "dynamics": KEEP}
    assert measure.basin_radius(MAJORITY, ONES, **options) == pytest.approx(25 / 51)
    assert measure.basin_radius(MAJORITY, np.resize([1, -1], 51), **options) == 0
    assert measure.retrieval_map(MAJORITY, ONES, [-0.2, 0.2], **options).tolist() == [-1, 1]
    course = measure.overlap_over_time(MAJORITY, ONES, 0.1, steps=2, **options)
    assert_allclose(course, [0.8, 1, 1], atol=0.02)


def test_nearest_neighbour_equals_a_search_and_sees_the_same_cues():
    rng = np.random.default_rng(0)
    patterns, cues = random_spins(rng, 9, 15), random_spins(rng, 50, 15)
    nearest = [min(patterns, key=lambda pattern: (pattern != cue).sum()) for cue in cues]
    table = measure.nearest_neighbour(np.vstack([patterns, cues]), count=9)
    assert_array_equal(hj.recall(table, cues).state, nearest)
    baseline = measure.recall_rate(
        measure.nearest_neighbour([ONES[0], -ONES[0]]), ONES, 0.47, key=KEY
    )
    assert 0.5 < baseline == measure.recall_rate(MAJORITY, ONES, 0.47, key=KEY, dynamics=KEEP) < 0.9


@pytest.mark.slow
def test_a_store_can_gain_larger_loads(tmp_path):
    options = {"trials": 3, "key": KEY, "progress": False}
    held = partial(measure.over_networks, measure.stability, hj.classic.hebbian, 50, **options)
    held([0.2], store=tmp_path)
    assert held([0.2, 0.9], store=tmp_path).identical(held([0.2, 0.9]))


@pytest.mark.slow
def test_an_invalid_run_makes_each_measure_nan():
    @jax.jit
    def measures(temperature):
        options = {"key": KEY, "dynamics": hj.Synchronous(temperature)}
        return [
            measure.recall_rate(MAJORITY, ONES, 0.1, **options),
            measure.basin_radius(MAJORITY, ONES, **options),
            measure.retrieval_map(MAJORITY, ONES, 0.5, **options),
            measure.overlap_over_time(MAJORITY, ONES, 0.1, steps=1, **options)[0],
        ]

    assert np.isnan(measures(-1.0)).all() and np.isfinite(measures(0.0)).all()


@pytest.mark.slow
def test_a_rule_without_count_gives_what_hebbian_gives():
    options = {"trials": 4, "key": KEY, "n_cues": 8, "progress": False}
    counted, plain = (
        measure.capacity(rule, 50, [0.01, 0.05, 0.29], **options)
        for rule in (hj.classic.hebbian, lambda patterns: hj.classic.hebbian(patterns))
    )
    assert counted.equals(plain)
    assert counted.n_patterns.values.tolist() == [[1, 3, 15]]
    assert (counted.retrieved.sel(load=0.01) == 1).all() and counted.overlap[0, 2].mean() < 0.95


@pytest.mark.slow
def test_any_measure_runs_over_networks_with_its_own_grid_and_patterns():
    alike = partial(hj.patterns.correlated, correlation=0.5)
    options = {"trials": 3, "key": KEY, "grid": {"noise": [0.0, 0.5]}, "progress": False}
    result = measure.over_networks(
        measure.recall_rate, hj.classic.projection, 60, 0.2, draw=alike, **options
    )
    assert (result.recall_rate.sel(noise=0) == 1).all()
    assert (result.recall_rate.sel(noise=0.5) < 0.3).all()


LOADS = np.arange(100, 220, 8) / 1000


def synthetic(rng, sizes=(500, 2000, 8000), loads=LOADS):
    """Networks that hold all up to a load of their own, near 0.14 + 0.6 / √N."""
    width = np.array(sizes)[:, None, None] ** -0.5
    limits = 0.14 + width * rng.normal(0.6, 0.5, (len(sizes), len(loads), 60))
    coords = {"n_units": list(sizes), "load": loads}
    return xr.Dataset(
        {"retrieved": (("n_units", "load", "trial"), loads[:, None] < limits)}, coords
    )


def test_extrapolation_covers_a_known_critical_load():
    rng = np.random.default_rng(0)
    estimates = np.array([measure.critical_load(synthetic(rng)) for _ in range(40)])
    assert estimates[:, 0].mean() == pytest.approx(0.14, abs=0.001)
    assert ((estimates[:, 1] < 0.14) & (estimates[:, 2] > 0.14)).sum() >= 34
    assert (estimates[:, 2] - estimates[:, 1]).max() < 0.015
    half = measure.half_loads(synthetic(rng))
    assert_allclose(half.value, 0.14 + 0.6 / np.sqrt(half.n_units), atol=0.008)


def test_extrapolation_refuses_what_it_cannot_do():
    rng = np.random.default_rng(0)
    for result, message in [
        (synthetic(rng, sizes=[500]), "two sizes"),
        (synthetic(rng, loads=np.array([0.1, 0.11])), "Widen the range"),
        (synthetic(rng, loads=np.array([0.1, 0.3])), "more closely"),
        (synthetic(rng).where(lambda data: data.trial > 0), "NaN"),
    ]:
        with pytest.raises(ValueError, match=message):
            measure.critical_load(result)


def test_a_grid_name_that_the_measure_lacks_goes_to_the_rule():
    def rule(patterns, scale):
        return hj.classic.hebbian(patterns, scale)

    def depth(network, patterns, shift):
        return hj.energy(network, patterns[0]) + shift

    grid = {"scale": [1.0, 2.0], "shift": [0.0, 0.5]}
    result = measure.over_networks(depth, rule, 10, 0.1, trials=1, key=KEY, grid=grid)
    assert_allclose(result.depth.squeeze(), [[-45, -44.5], [-90, -89.5]])


def test_half_loads_follow_a_further_grid():
    loads, middles = np.arange(1, 10) / 10, xr.DataArray([0.3, 0.6], {"decay": [1.0, 2.0]})
    shares = (0.5 + middles - xr.DataArray(loads, {"load": loads})).clip(0, 1)
    result = xr.Dataset({"retrieved": shares.expand_dims(n_units=[100], trial=2)})
    assert_allclose(measure.half_loads(result).value.sel(n_units=100, decay=[1, 2]), [0.3, 0.6])
