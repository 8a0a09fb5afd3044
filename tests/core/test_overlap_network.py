"""Fields that are a function of the overlaps, against a loop in exact or 64-bit numbers."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import hopjax as hj
from tests.helpers import KEY, assert_same
from tests.reference import random_spins

RNG = np.random.default_rng(3)
N = 30
X, CUES = random_spins(RNG, 4, N).astype(int), random_spins(RNG, 40, N).astype(int)
MANY, MIX = random_spins(RNG, 5000, N).astype(int), RNG.normal(size=(4, 3))
OUTPUTS = RNG.normal(size=(3, N))
# Patterns, the response, outputs, and a positive multiple of the response to the sums N m.
CASES = {
    "linear": (X, lambda m: m, None, lambda sums: sums),
    "cubic": (X, lambda m: m**3, None, lambda sums: sums**3),
    "sequence": (X, lambda m: m**2, np.roll(X, -1, 0), lambda sums: sums**2),
    "softmax": (MANY, lambda m: jax.nn.softmax(9 * m), None, lambda sums: softmax(9 * sums / N)),
    "mixed": (X, lambda m: jnp.tanh(m @ MIX), OUTPUTS, lambda sums: np.tanh(sums / N @ MIX)),
    "sorted": (
        X,
        lambda m: m * (m >= jnp.sort(m)[2]).astype(float),
        None,
        lambda s: s * (s >= np.sort(s)[2]),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_sweeps_equal_the_plain_loop(name):
    patterns, response, outputs, exact = CASES[name]
    network = hj.OverlapNetwork(patterns, response, outputs)
    outputs, expected = patterns if outputs is None else outputs, CUES.copy()
    for state in expected:
        for unit in [*range(N)] * 2:
            state[unit] = np.sign(exact(patterns @ state) @ outputs[:, unit]) or state[unit]
    ends = hj.run(network, CUES, hj.Asynchronous("sequential", tie="keep"), steps=2).state
    assert_array_equal(ends, expected)


def test_fields_follow_the_formula():
    network = hj.OverlapNetwork(X, lambda m: jnp.tanh(m @ MIX), OUTPUTS)
    expected = np.tanh(CUES @ X.T / N @ MIX) @ OUTPUTS
    assert_allclose(network.fields(CUES.reshape(4, 10, N)), expected.reshape(4, 10, N), atol=1e-5)


def recalled(gain, x=X):
    return hj.recall(hj.OverlapNetwork(x, lambda m: jnp.tanh(gain * m)), CUES, key=KEY)


@pytest.mark.slow
def test_numbers_in_a_response_may_be_traced_and_compile_nothing(compilations):
    gains = np.float32([-1, 5])
    results = jax.jit(jax.vmap(recalled, (0, None)))(gains, X)
    recalled(2.0)
    compilations.clear()
    alone = recalled(5.0)
    assert not compilations
    assert_same(jax.tree.map(lambda array: array[1], results), alone)


def test_a_response_that_is_not_finite_makes_its_cue_invalid():
    result = hj.recall(hj.OverlapNetwork(X[:1], jnp.sqrt), [X[0], -X[0]], key=KEY)
    assert result.status.tolist() == [hj.Status.FIXED_POINT, hj.Status.INVALID]


@hj.register("test power")
class Power(eqx.Module):
    power: int

    def __call__(self, overlaps):
        return overlaps**self.power


def test_it_is_saved_if_its_response_is_registered(tmp_path):
    network = hj.OverlapNetwork(X, Power(3))
    hj.save(tmp_path / "cubic.npz", network)
    assert_array_equal(hj.load(tmp_path / "cubic.npz").fields(CUES), network.fields(CUES))
    with pytest.raises(TypeError, match=r"hj\.register"):
        hj.save(tmp_path / "cubic.npz", hj.OverlapNetwork(X, lambda m: m))


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="one number for each of 4"):
        hj.OverlapNetwork(X, jnp.sum)
    with pytest.raises(ValueError, match="outputs must have shape"):
        hj.OverlapNetwork(X, jnp.tanh, X.T)


@pytest.mark.parametrize("response", [lambda m: m**3, jax.nn.softmax, jax.nn.relu])
def test_common_responses_run_inside_the_cpu_kernel(response):
    assert hj.OverlapNetwork(np.ones((3, 40), int), response).couplings(1)._fits_kernel()
