import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.stats import norm

import hopjax as hj
from tests import reference
from tests.helpers import KEY

theory = hj.theory


@pytest.mark.parametrize(
    ("solve", "arguments", "values", "decimals"),
    [
        (theory.critical_load, 0, 0.137905566, 9),
        (theory.critical_load, [0.1, 0.2, 0.4, 0.6], [0.13505, 0.12256, 0.08104, 0.03881], 5),
        (theory.critical_load, [0.8, 1, 3], [0.0101, 0, 0], 4),
        (theory.retrieval_overlap, theory.critical_load(), 0.967417, 6),
        (theory.retrieval_overlap, [0, 0.1, 0.12, 0.13, 0.138], [1, 0.998, 0.99322, 0.98721, 0], 5),
        (theory.ground_state_load, [0, 1], [0.051854, 0], 6),
        (theory.spin_glass_temperature, [0, 0.25], [1, 1.5], 9),
        (theory.mixture_overlap, [3, 5, 7], [1 / 2, 3 / 8, 5 / 16], 9),
        (theory.mixture_temperature, [1, 3, 5, 7], [1, 0.4598, 0.3847, 0.3439], 4),
        (lambda _: theory.sequence_critical_load(), None, 0.269062, 6),
        (lambda wrong: theory.majority_map(wrong, 3), [0, 0.2, 0.5, 1], [0, 0.104, 0.5, 1], 9),
        (lambda noise: theory.dense_recovery(noise, 3, 2), [0, 0.2, 1], [1, 0.896**2, 0], 9),
        (theory.gardner_load, [0, 0.5, 1], [2, 0.9612, 0.5196], 4),
        (theory.error_free_capacity, np.exp(10), np.exp(10) / 20, 6),
        (
            lambda n: theory.error_free_capacity(n, all_patterns=True),
            np.exp(10),
            np.exp(10) / 40,
            6,
        ),
    ],
)
def test_known_values_to_the_digits_given(solve, arguments, values, decimals):
    assert_allclose(solve(arguments), values, rtol=0, atol=0.5 * 10.0**-decimals)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("load", "temperature"), [(0.12, 0.05), (0.05, 0.5), (0.002, 0.9), (0, 0.7)]
)
def test_the_overlap_equals_plain_iteration_of_the_equations(load, temperature):
    z = np.linspace(-9, 9, 20_001)
    weights, m, q = norm.pdf(z) * (z[1] - z[0]), 1.0, 1.0
    for _ in range(2000):
        r = q / (1 - (1 - q) / temperature) ** 2
        spins = np.tanh((m + np.sqrt(load * r) * z) / temperature)
        m, q = weights @ spins, weights @ spins**2
    assert theory.retrieval_overlap(load, temperature) == pytest.approx(m, abs=1e-8)


def test_a_warm_mixture_solves_its_equation_over_all_signs():
    signs, m = reference.all_states(5), theory.mixture_overlap(5, 0.3)
    assert m > 0.3
    assert np.mean(signs[:, 0] * np.tanh(m * signs.sum(1) / 0.3)) == pytest.approx(m)
    assert theory.mixture_overlap(5, 1.0) == 0


def test_gardners_limit_equals_its_integral():
    integral, _ = quad(lambda z: norm.pdf(z) * (z + 1.7) ** 2, -1.7, np.inf)
    assert theory.gardner_load(1.7) == pytest.approx(1 / integral)


def test_the_one_step_error_is_what_a_network_makes():
    patterns = hj.patterns.random(KEY, 600, 2000)
    after = hj.run(hj.classic.hebbian(patterns), patterns, hj.Synchronous(), steps=1).state
    assert np.mean(after != patterns) == pytest.approx(theory.one_step_error(0.3), rel=0.03)
    assert theory.one_step_error(0) == 0


def test_arguments_broadcast_and_numbers_stay_numbers():
    assert theory.retrieval_overlap([[0.01], [0.02]], [0, 0.5, 2]).shape == (2, 3)
    assert isinstance(theory.critical_load(), float)


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.critical_load(-1),
        lambda: theory.retrieval_overlap(np.nan),
        lambda: theory.mixture_temperature(4),
    ],
)
def test_impossible_arguments_are_refused(call):
    with pytest.raises(ValueError, match="must be"):
        call()


def test_further_models_give_their_known_values():
    first_two = theory.synchronous_overlaps([0.1, 0.13, 0.2], [0.3, 0.4, 0.6], 2).T
    np.testing.assert_allclose(
        first_two, [[0.6572, 0.7090], [0.7327, 0.7756], [0.8203, 0.8180]], atol=1e-4
    )
    kept, lost = theory.synchronous_overlaps([0.159, 0.1605], 1, 3000)[-1]
    assert kept > 0.8 and lost < 0.01  # Amari and Maginu's 0.1596
    np.testing.assert_allclose(
        theory.sparse_critical_load([0.1, 0.01], [0.56, 0.68]), [0.44, 4.09], rtol=0.01
    )
    assert theory.bidirectional_critical_load() == pytest.approx(0.1998, abs=1e-4)
    assert theory.softmax_exponent(1, "spherical") / np.log(2) == pytest.approx(0.898, abs=1e-3)
    np.testing.assert_allclose(theory.softmax_exponent([0.5, 1, 9]), [0.375, 0.5, 0.5])
    assert theory.examples_overlap(0.2, 7, 1) == pytest.approx(1 - 2 * theory.one_step_error(0.2))
    overlap = 1.0
    for _ in range(999):
        overlap = math.erf(overlap / math.sqrt(2 * 0.5))
    np.testing.assert_allclose(theory.diluted_overlap([0, 0.5, 0.64]), [1, overlap, 0], atol=1e-9)
