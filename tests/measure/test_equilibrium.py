"""Observables of Monte Carlo runs, against closed forms."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

import hopjax as hj
from tests.helpers import KEY
from tests.reference import random_spins


def test_replica_overlaps_are_those_of_each_pair():
    states = random_spins(np.random.default_rng(0), 4, 3, 21).astype(int)
    expected = [(a * b).mean(-1) for a, b in itertools.combinations(states, 2)]
    assert_allclose(hj.measure.replica_overlaps(states, axis=0), np.transpose(expected), atol=1e-7)
    with pytest.raises(ValueError, match="two replicas"):
        hj.measure.replica_overlaps(states[:, :1])


@pytest.mark.slow
def test_free_spins_have_a_binomial_overlap_and_curies_susceptibility():
    temperatures = np.array([0.5, 2.0])

    def observe(states):
        return hj.measure.replica_overlaps(states, axis=0), states.mean(-1)

    free, warm = hj.lattice([25], 0), hj.Asynchronous(temperature=temperatures)
    q, m = hj.run(free, np.ones((4, 1, 25)), warm, steps=5000, key=KEY, observe=observe).trace
    found = jax.jit(hj.measure.overlap_distribution, static_argnums=1)(q, 25)
    assert_allclose(found, stats.binom.pmf(range(26), 25, 0.5), atol=0.006)
    chi = hj.measure.susceptibility(m, 25, temperatures)
    assert_allclose(chi.mean(0), 1 / temperatures, rtol=0.04)
    assert_allclose(hj.measure.binder_cumulant(m).mean(), 2 / (3 * 25), atol=0.03)


def test_binders_cumulant_of_an_ordered_and_a_uniform_series():
    assert hj.measure.binder_cumulant([0.7, -0.7, 0.7]) == pytest.approx(2 / 3)
    assert hj.measure.binder_cumulant(np.linspace(-1, 1, 9999)) == pytest.approx(0.4, abs=1e-3)


@pytest.mark.parametrize("memory", [-0.5, 0, 0.5, 0.95])
def test_the_autocorrelation_time_of_an_autoregressive_series(memory):
    noise = np.random.default_rng(0).normal(size=(40_001, 20))
    times = hj.measure.autocorrelation_time(100 + signal.lfilter([1], [1, -memory], noise, axis=0))
    assert times.mean() == pytest.approx((1 + memory) / (1 - memory) / 2, rel=0.08)


def test_a_series_that_cannot_show_its_autocorrelation_time_gives_nan():
    walk = np.random.default_rng(0).normal(size=1000).cumsum()
    assert np.isnan(hj.measure.autocorrelation_time(np.c_[walk, np.full(1000, 0.1)])).all()
