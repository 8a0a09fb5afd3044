"""Scores are exact, the same in any program, and earned only by remembering."""

from fractions import Fraction
from functools import partial

import jax
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import hopjax as hj
from hopjax import measure
from hopjax.core.backend.ratios import divide, mean_score
from hopjax.measure import End
from hopjax.measure.scores import centred_overlap
from tests.helpers import KEY

QUIET = {"trials": 2, "key": KEY, "progress": False}


@pytest.mark.parametrize("x64", [False, True])
def test_ratios_are_the_nearest_floats(x64):
    rng = np.random.default_rng(0)
    counts = np.concatenate([np.arange(1, 3000), rng.integers(1, 2**22, 50_000)])
    with jax.enable_x64(x64):
        for totals in (counts, 0 * counts, rng.integers(-counts, counts + 1)):
            found = np.asarray(divide(totals, counts))
            np.testing.assert_array_equal(found, (totals / counts).astype(found.dtype))


@pytest.mark.parametrize("count", [1, 41, 1700, 300_001])
def test_a_mean_is_exact_on_equal_scores_and_close_on_others(count):
    scores = np.random.default_rng(0).uniform(-1, 1, count).astype(np.float32)
    assert mean_score(scores) == pytest.approx(scores.mean(dtype=float), abs=1e-7)
    for value in np.float32([1, -1, 0.9, 5 / 51]):
        assert mean_score(np.full(count, value)) == value


def every_measure(x, key):
    network = hj.classic.hebbian(x)
    return {
        "overlap": hj.overlap(x, x),
        "stability": measure.stability(network, x),
        "classify": measure.classify(x, x),
        "clean": measure.recall_rate(network, x, 0, key=key),
        "final_overlaps": measure.final_overlaps(network, x, 0.4, key=key),
        "recall_rate": measure.recall_rate(network, x, 0.4, key=key, threshold=0.8),
        "retrieval_map": measure.retrieval_map(network, x, np.array([0.1, 1]), key=key),
        "basin_radius": measure.basin_radius(network, x, key=key),
        "overlap_over_time": measure.overlap_over_time(network, x, 0.3, key=key, steps=2),
        "end_shares": measure.end_shares(network, x, key=key, starts=41),
    }


@pytest.mark.slow
@settings(max_examples=1)
@example(n_units=41)
@given(
    n_units=st.integers(0, 2**32).map(lambda seed: np.random.default_rng(seed).integers(42, 2000))
)
def test_every_measure_is_the_same_plainly_under_jit_and_under_vmap(n_units):
    x = hj.patterns.random(KEY, 3, n_units)
    plain = every_measure(x, KEY)
    mapped = jax.vmap(every_measure, (0, None))(np.stack([x, x]), KEY)
    for other in (jax.jit(every_measure)(x, KEY), jax.tree.map(lambda array: array[1], mapped)):
        jax.tree.map(np.testing.assert_array_equal, plain, other)
    assert plain["clean"] == 1 and (plain["classify"].kind == End.STORED.value).all()


@pytest.mark.parametrize("n_units", [41, 1700])
def test_a_pattern_is_stored_at_sizes_whose_reciprocal_rounds_down(n_units):
    x = hj.patterns.random(KEY, 3, n_units)
    assert measure.classify(x, x).kind.tolist() == [End.STORED] * 3


def test_the_centred_overlap_follows_its_formula():
    x, s = (np.asarray(hj.patterns.biased(jax.random.key(i), 5, 70, 0.2)) for i in (0, 1))
    means = [Fraction(int(row.sum()), 70) for row in x]
    expected = [
        ((a - m) @ b) / (70 * (1 - m**2))
        for a, b, m in zip(x.astype(object), s.astype(object), means, strict=True)
    ]
    np.testing.assert_allclose(
        centred_overlap(s.astype(np.int8), x.astype(np.int8)), np.float64(expected), atol=1e-7
    )


@pytest.mark.slow
@pytest.mark.parametrize(("activity", "bias"), [(0.05, -1), (0.97, 1)])
def test_a_constant_state_scores_zero_at_any_activity(activity, bias):
    def silent(patterns):
        return hj.DenseNetwork(np.zeros((400, 400), np.int8), bias)

    draw = partial(hj.patterns.biased, activity=activity)
    result = measure.capacity(silent, 400, 0.02, draw=draw, **QUIET)
    assert (result.retrieved == 0).all() and (result.overlap == 0).all()
    x, constant = draw(KEY, 8, 400), np.full(400, bias)
    assert hj.overlap(constant, x).min() > 0.8
    assert measure.classify([constant, x[2]], x).kind.tolist() == [End.UNRELATED, End.STORED]
    assert measure.basin_radius(silent(x), x, key=KEY, threshold=0.5) == 0


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_measures_keep_the_encoding_of_the_patterns(dtype):
    x = (np.asarray(hj.patterns.random(KEY, 6, 80)) > 0).astype(dtype)
    graded = hj.continuous.GradedNetwork(hj.classic.hebbian(x[:2]), gain=10)
    assert measure.stability(graded, x[:2], hj.continuous.Euler(0.5)).all()
    memory = hj.modern.Memory(x, 1, score="distance")
    assert measure.stability(memory, x).all()
    assert jax.jit(lambda x: measure.recall_rate(memory, x, 0.1, key=KEY))(x) == 1


def held(network, patterns):
    return {
        "held": network.stable.astype(float).mean(),
        "rows": len(network.patterns),
        "scale": network.scale,
    }


def by_length(patterns, count):
    return hj.classic.hebbian(patterns, scale=1 / len(patterns), count=count)


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "scale"), [(hj.classic.hebbian, 1 / 100), (by_length, 1 / 3)])
def test_rows_past_the_count_are_never_seen(rule, scale, tmp_path):
    for loads in ([0.03], [0.03, 0.3]):
        result = measure.over_networks(held, rule, 100, loads, store=tmp_path, **QUIET)
        low = result.sel(load=0.03)
        assert (low.held == 1).all() and (low.rows == 3).all()
        np.testing.assert_allclose(low.scale, scale)


def test_a_network_shows_only_its_stored_patterns():
    x = hj.patterns.random(KEY, 30, 100)
    assert hj.classic.hebbian(x, count=3).stable.tolist() == [True] * 3
    with pytest.raises(TypeError, match="count is traced"):
        jax.jit(lambda count: hj.classic.hebbian(x, count=count).stable)(3)


@pytest.mark.parametrize(
    "draw",
    [partial(hj.patterns.biased, activity=0.2), partial(hj.patterns.correlated, correlation=0.2)],
)
def test_drawing_more_patterns_keeps_the_first(draw):
    np.testing.assert_array_equal(draw(KEY, 9, 45)[:4], draw(KEY, 4, 45))


def test_grayscale_patterns_are_refused_before_any_work():
    def draw(key, n_patterns, n_units):
        return jax.random.uniform(key, (n_patterns, n_units))

    with pytest.raises(ValueError, match="draw must give"):
        measure.capacity(lambda x: hj.modern.Memory(x, 9), 20, 0.5, draw=draw, **QUIET)
