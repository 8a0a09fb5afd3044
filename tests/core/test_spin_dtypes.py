"""Spins that users get cannot wrap in a product, unless they passed bytes themselves."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hopjax as hj
from hopjax import classic, cycles
from tests.helpers import KEY

N = 300
X = np.asarray(hj.patterns.random(KEY, 2, N))
HEBB, RINGS = classic.hebbian(X), cycles.dense([150, 150], 1)

FOLLOW_THE_CALLER = {
    "flip": lambda x: hj.patterns.flip(KEY, x, 0.1),
    "flip count": lambda x: hj.patterns.flip(KEY, x, count=3),
    "partial cue": lambda x: hj.patterns.partial_cue(KEY, x, np.arange(N) < 9),
    "recall": lambda x: hj.recall(HEBB, x, key=KEY).state,
    "threads": lambda x: hj.recall(HEBB, x.repeat(100, 0), key=KEY).state,
    "observer": lambda x: hj.run(HEBB, x, hj.Synchronous(), steps=1, observe=lambda s: s).trace[0],
    "trace_units": lambda x: hj.trace_units(HEBB, x[0], key=KEY).state,
    "bidirectional": lambda x: classic.BidirectionalMemory(X, X).recall(x).state,
    "encode": lambda x: cycles.encode(RINGS, x),
    "decode": lambda x: cycles.decode(RINGS, x),
    "advance": lambda x: cycles.advance(RINGS, x, 3),
}
MADE = {
    "random": lambda: X,
    "biased": lambda: hj.patterns.biased(KEY, 2, N, 0.1),
    "correlated": lambda: hj.patterns.correlated(KEY, 2, N, 0.1),
    "hebbian": lambda: HEBB.patterns,
    "projection": lambda: classic.projection(X).patterns,
    "learned": lambda: classic.clipped(X).patterns,
    "dense memory": lambda: hj.modern.DenseMemory(X).patterns,
    "sequence": lambda: cycles.sequence(X).patterns,
    "word": lambda: cycles.random_word(KEY, RINGS),
    "message": lambda: cycles.write(RINGS, "a"),
    "census": lambda: hj.measure.census(cycles.dense([2], 1)).state,
    "samples": lambda: classic.boltzmann.sample(
        classic.boltzmann.RestrictedMachine.random(KEY, 3, 2), 2, key=KEY, steps=1
    ),
    "relax": lambda: hj.ising.relax(HEBB, key=KEY, steps=2),
    "solve": lambda: hj.ising.max_cut([[0, 1], [1, 0]], key=KEY, steps=2, restarts=1).sides,
}


@pytest.mark.slow
@pytest.mark.parametrize("name", FOLLOW_THE_CALLER)
def test_bytes_come_back_only_to_those_who_passed_them(name):
    wide, narrow = (FOLLOW_THE_CALLER[name](x) for x in (X > 0, X.astype(np.int8)))
    assert (wide.dtype, narrow.dtype) == (np.int32, np.int8)
    np.testing.assert_array_equal(wide, narrow)


@pytest.mark.slow
@pytest.mark.parametrize("name", MADE)
def test_new_spins_are_int32(name):
    assert MADE[name]().dtype == np.int32


def test_a_key_draws_the_values_that_it_always_has():
    assert hj.patterns.random(KEY, 1, 8).tolist() == [[1, 1, 1, -1, -1, 1, -1, 1]]
    np.testing.assert_array_equal(hj.patterns.random(KEY, 2, N, np.int8), X)


def test_products_do_not_wrap_in_an_observer_or_a_dynamics():
    class Projecting(hj.Dynamics):
        def step(self, network, carry, index, key):
            return hj.Carry(jnp.sign(carry.states @ carry.states.T) @ carry.states)

    result = hj.run(HEBB, X[[0, 0]], steps=1, key=KEY, observe=lambda s: s[0] @ s[1])
    assert result.trace.tolist() == [N]
    cue = X[:1, :200].astype(np.int8)  # 200 wraps to a negative byte
    assert (hj.run(classic.hebbian(cue), cue, Projecting(), steps=1).state == cue).all()


class Bits(hj.Network):
    n_units = 2

    def fields(self, states):
        return -jnp.ones(states.shape)

    def as_states(self, values, name="states"):
        return jnp.asarray(values, jnp.int32)

    def accepts(self, states):
        return ((states == 0) | (states == 1)).all(-1)


@pytest.mark.parametrize("dynamics", [hj.Synchronous(), hj.Asynchronous(), cycles.Noisy(0.1)])
@pytest.mark.parametrize("cue", [[1, 0], [1, 1]])
def test_updates_of_spins_refuse_states_of_another_kind(dynamics, cue):
    with pytest.raises(ValueError, match="another kind"):
        jax.jit(lambda cue: hj.recall(Bits(), cue, dynamics, key=KEY))(np.array(cue))
