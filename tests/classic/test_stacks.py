"""The history of training, and samples from a stack."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from hopjax.classic import boltzmann
from tests.helpers import KEY


@pytest.mark.slow
def test_each_epoch_is_observed_and_reconstruction_improves():
    data = np.repeat([[1, 1, 1, -1, -1, -1], [-1, -1, -1, 1, 1, 1]], 64, 0)
    machine = boltzmann.RestrictedMachine.random(KEY, 6, 3)
    plain = boltzmann.train(machine, data, key=KEY, epochs=60)
    assert plain.history.shape == (60,) and plain.history[0] > 0.4 > 0.1 > plain.history[-1]
    watched = boltzmann.train(machine, data, key=KEY, epochs=60, observe=lambda now: now.bias)
    assert_allclose(watched.history[-1], plain.machine.bias, atol=1e-5)


def test_samples_of_a_stack_match_enumeration():
    rng, states = np.random.default_rng(0), np.array(list(itertools.product([-1, 1], repeat=2)))
    (below, above), (low_bias, high_bias) = rng.normal(size=(2, 2, 2)), rng.normal(size=(2, 4)) / 2
    middle = np.exp(states @ high_bias[:2]) * np.cosh(states @ above + high_bias[2:]).prod(1)
    given = special.softmax((states @ below.T + low_bias[:2]) @ states.T, axis=1)
    stack = [
        boltzmann.RestrictedMachine(below, low_bias),
        boltzmann.RestrictedMachine(above, high_bias),
    ]
    samples = np.asarray(boltzmann.sample_stack(stack, 40_000, key=KEY, steps=200))
    assert_allclose(
        np.bincount((samples > 0) @ [2, 1]) / 40_000, middle @ given / middle.sum(), atol=0.01
    )
