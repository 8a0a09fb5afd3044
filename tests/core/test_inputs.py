"""Bad input raises one clear error, or marks its own cue as invalid when it is traced."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hopjax as hj
from tests.helpers import KEY
from tests.reference import spins

PATTERNS, CUE = spins("+-+-+", "++--+"), spins("+-+--")
NETWORK = hj.classic.hebbian(PATTERNS)
INVALID = hj.Status.INVALID.value


def store_and_recall(patterns, cue):
    return hj.recall(hj.classic.hebbian(patterns), cue, hj.Synchronous())


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int8, np.int64, np.float16, jnp.bfloat16])
@pytest.mark.parametrize(
    "call", [store_and_recall, jax.jit(store_and_recall)], ids=["plain", "jit"]
)
def test_zeros_and_ones_mean_the_same_as_signs(dtype, call):
    result = call((PATTERNS > 0).astype(dtype), (CUE > 0).astype(dtype))
    assert result.state.dtype == (np.int8 if dtype in (np.int8, "int8") else np.int32)
    assert result.converged
    assert_array_equal(result.state, store_and_recall(PATTERNS, CUE).state)


def recall(*args, **options):
    return hj.recall(NETWORK, *args, **{"key": KEY} | options)


def huge():
    return hj.classic.hebbian(np.ones(2_000_000, np.int8))


REFUSALS = {
    "last axis must hold the 5 units": lambda: recall(PATTERNS.T),
    "NaN": lambda: recall([1, np.nan, 1, 1, 1]),
    "holds 0.5.*Threshold": lambda: recall([1, 0.5, 1, 1, 1]),
    "wraps to 255": lambda: recall(2 * (CUE > 0).astype(np.uint8) - 1),
    "mask of the known units": lambda: recall([1, 0, -1, 1, 1]),
    "differ in length": lambda: recall([[1, 1], [1]]),
    "real numbers, not str": lambda: recall("+-+-+"),
    "no cues": lambda: recall(np.ones((0, 5))),
    "no patterns": lambda: hj.classic.hebbian([]),
    "There are no patterns": lambda: hj.classic.projection(np.ones((0, 5))),
    "Flatten pictures": lambda: hj.classic.hebbian(np.ones((2, 3, 3))),
    "count must be an integer from 0 to 2": lambda: hj.classic.hebbian(PATTERNS, count=3),
    "scale must be": lambda: hj.classic.hebbian(PATTERNS, scale=0),
    "order needs a key": lambda: recall(CUE, key=None),
    "above zero needs random": lambda: recall(CUE, hj.Synchronous(0.5), key=None),
    "schedule needs random": lambda: recall(CUE, hj.Synchronous(lambda step: 1.0), key=None),
    "key must be a JAX key": lambda: recall(CUE, key=0),
    "one for each cue": lambda: recall(PATTERNS, key=jax.random.split(KEY, 3)),
    "goes by name": lambda: recall(CUE, KEY),
    "temperature must be finite and at least 0": lambda: hj.Asynchronous(temperature=-1),
    "at least 0, not nan": lambda: hj.Synchronous(np.nan),
    "or one for each cue": lambda: recall([CUE, CUE], hj.Synchronous(np.ones(3))),
    "schedule gives a negative": lambda: recall(CUE, hj.Synchronous(lambda step: 5 - step)),
    "tie must be one of": lambda: hj.Synchronous(tie="zero"),
    "order must be one of": lambda: hj.Asynchronous("fixed"),
    "each unit exactly once": lambda: hj.Asynchronous([1, 2, 3, 4, 5]),
    "List all 5": lambda: recall(CUE, hj.Asynchronous([1, 0])),
    "not indices": lambda: hj.Asynchronous(clamped=[0, 3]),
    "clamped has shape": lambda: recall(CUE, hj.Asynchronous(clamped=[True])),
    "max_steps must be from 0": lambda: recall(CUE, max_steps=-1),
    "steps must be an integer": lambda: hj.run(NETWORK, CUE, steps=2.5, key=KEY),
    "Expected a network": lambda: hj.recall(np.eye(5), CUE),
    "stack of networks": lambda: hj.recall(jax.vmap(hj.classic.hebbian)(PATTERNS), CUE),
    "square matrix": lambda: hj.DenseNetwork(PATTERNS),
    "weights holds NaN": lambda: hj.DenseNetwork([[0, np.nan], [0, 0]]),
    "would overflow": lambda: hj.DenseNetwork(np.full((2, 2), 2**40)),
    "bias has shape": lambda: hj.DenseNetwork(np.eye(2), bias=[1, 2, 3]),
    "bias holds NaN": lambda: hj.DenseNetwork(np.eye(2), bias=[1, np.inf]),
    "float32 would round": lambda: hj.DenseNetwork(np.eye(2), bias=[1, 2**24 + 1]),
    "from 0 to 1. Units count": lambda: hj.SparseNetwork([1], [2], [1], 2),
    "one entry for each edge": lambda: hj.SparseNetwork([1], [0], [1, 1], 2),
    "does not keep its patterns": lambda: hj.add_patterns(hj.DenseNetwork(np.eye(5)), CUE),
    "A matrix of 2,000,000.*GB": lambda: huge().matrix(),
    "visits would need.*GB": lambda: hj.trace_units(huge(), huge().patterns[0], key=KEY),
    "GB.*Draw fewer": lambda: hj.patterns.random(KEY, 10**7, 10**7),
    "GB.*Observe something smaller": lambda: hj.run(
        huge(), huge().patterns, steps=10**8, key=KEY, observe=lambda states: states
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_names_its_cause(message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        REFUSALS[message]()


@pytest.mark.slow
@pytest.mark.parametrize("dynamics", [hj.Asynchronous(), hj.Synchronous()])
def test_a_bad_traced_cue_fails_alone(dynamics):
    cues = np.float32([CUE, [1, np.nan, 1, 1, 1], [1, 0.5, 1, 1, 1], [1, 0, -1, 1, 1], CUE > 0])
    result = jax.jit(recall)(cues, dynamics)
    assert (result.status == INVALID).tolist() == [False, True, True, True, False]
    assert_array_equal(result.state[::4], 2 * [recall(CUE, dynamics).state])
    for measure in (lambda s: hj.energy(NETWORK, s), lambda s: hj.overlap(s, CUE)):
        assert_array_equal(np.isnan(jax.jit(measure)(cues)), result.status == INVALID)


class Root(hj.Network):
    shift: jax.Array
    n_units = 5

    def fields(self, states):
        return jnp.sqrt(self.shift + states.astype(float))


# Each is good at x = 1 and bad at x = −2.
TRACED = {
    "patterns": lambda x: store_and_recall(x * np.float32(PATTERNS), CUE),
    "projection": lambda x: hj.recall(
        hj.classic.projection(x * np.float32(PATTERNS)), CUE, key=KEY
    ),
    "count": lambda x: hj.recall(hj.classic.hebbian(PATTERNS, count=x), CUE, key=KEY),
    "scale": lambda x: hj.recall(hj.classic.hebbian(PATTERNS, scale=x), CUE, key=KEY),
    "weights": lambda x: hj.recall(hj.DenseNetwork(jnp.sqrt(x) * jnp.eye(5)), CUE, key=KEY),
    "bias": lambda x: hj.recall(hj.DenseNetwork(np.eye(5), jnp.sqrt(x)), CUE, key=KEY),
    "temperature": lambda x: recall(CUE, hj.Asynchronous(temperature=x), max_steps=2),
    "schedule": lambda x: recall(CUE, hj.Synchronous(lambda step: x), max_steps=2),
    "no key": lambda x: recall(CUE, hj.Synchronous(1 - x), key=None),
    "order": lambda x: recall(CUE, hj.Asynchronous(x.astype(int) * jnp.arange(5))),
    "noise": lambda x: recall(hj.patterns.flip(KEY, CUE, x)),
    "fields in turn": lambda x: hj.recall(Root(x), CUE, key=KEY),
    "fields at once": lambda x: hj.recall(Root(x), CUE, hj.Synchronous()),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRACED)
def test_a_bad_traced_setting_fails_in_its_own_lane(name):
    result = jax.jit(jax.vmap(TRACED[name]))(jnp.array([1.0, -2.0]))
    assert (result.status == INVALID).tolist() == [False, True]
