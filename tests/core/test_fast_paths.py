"""A fast path changes no result, and never stands in for an override."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hopjax as hj
from hopjax.core.engine.couplings import couplings_of
from hopjax.core.registry import CLASSES
from tests import reference
from tests.helpers import KEY, assert_same
from tests.models import BIAS, CUES, REALS, SPIN_NETWORKS, N, W, X, cooling, rings, spin_dynamics

IN_TURN = hj.Asynchronous("sequential")
QUICK = "tenths", "hebbian", "bipartite", "sparse rings", "overlap", "sum"


def both_ways(call):
    with hj.fast_paths(False):
        plain = call()
    return call(), plain


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [n if n in QUICK else pytest.param(n, marks=pytest.mark.slow) for n in SPIN_NETWORKS]
)
def test_every_network_and_dynamics_is_the_same_with_fast_paths_off(name):
    network = SPIN_NETWORKS[name]()
    for dynamics in spin_dynamics(network, temperature=cooling):
        assert_same(*both_ways(lambda d=dynamics: hj.run(network, CUES, d, steps=9, key=KEY)))
        fast, plain = both_ways(
            lambda d=dynamics: hj.recall(network, CUES, d, key=KEY, max_steps=60)
        )
        if hasattr(network, "orbits") and isinstance(dynamics, hj.Synchronous):
            # A known period stops a cue as it enters its cycle, which a search must go round.
            assert_same((fast.status, fast.period), (plain.status, plain.period))
            assert (fast.steps <= plain.steps).all()
            for start, end, gap in zip(
                fast.state, plain.state, plain.steps - fast.steps, strict=True
            ):
                assert_array_equal(hj.run(network, start, steps=int(gap)).state, end)
        else:
            assert_same(fast, plain)


@pytest.mark.slow
def test_the_table_holds_every_built_in_network_of_spins():
    covered = {type(build()) for build in SPIN_NETWORKS.values()}
    built_in = {kind for kind in CLASSES.values() if kind.__module__.startswith("hopjax")}
    of_spins = {k for k in built_in if getattr(k, "as_states", None) is hj.Network.as_states}
    assert of_spins - covered == {hj.tsp.TourWeights}  # which are only for graded units


def test_the_switch_reaches_a_function_that_is_already_compiled():
    class Lying(hj.DenseNetwork):
        def couplings(self, n_cues):
            return Frozen()

    class Frozen(hj.Couplings):
        def field(self, cache, unit, spin):
            return 100 * spin

        def flip(self, cache, unit, spin, state):
            return cache

    call = jax.jit(lambda cues: hj.run(Lying(W), cues, IN_TURN, steps=1).state)
    assert_array_equal(call(CUES), CUES)
    with hj.fast_paths(False):
        assert_array_equal(call(CUES), [reference.sweep(W, 0 * BIAS, s, range(N)) for s in CUES])


@pytest.mark.slow
@pytest.mark.parametrize("kind", [hj.Asynchronous, hj.Synchronous])
@pytest.mark.parametrize("observe", [None, lambda states: states.sum()])
def test_an_overridden_step_counts(kind, observe):
    class Negated(kind):
        def step(self, network, carry, index, key):
            return hj.Carry(-super().step(network, carry, index, key).states)

    network, result = rings(), None
    for _ in range(3):
        result = hj.run(network, result or CUES, kind(), steps=1, key=KEY)
        result = hj.Result(-result.state, result.status, result.steps, result.period)
    negated = hj.run(network, CUES, Negated(), steps=3, key=KEY, observe=observe)
    assert_array_equal(negated.state, result.state)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["fields", "raw_fields"])
@pytest.mark.parametrize("name", ["dense", "hebbian", "bipartite", "dense rings"])
def test_overridden_fields_count(name, method):
    network = SPIN_NETWORKS[name]()
    kind = type(network)
    negated = type("Negated", (kind,), {method: lambda s, x: -getattr(kind, method)(s, x)})
    changed = object.__new__(negated)
    vars(changed).update(vars(network))
    unit = float(network.scale)
    weights, bias = -np.round(network.matrix() / unit), np.round(network.bias / unit)
    twin = hj.DenseNetwork(weights.astype(int), -bias if method == "fields" else bias)
    updates = [(IN_TURN, IN_TURN), (hj.Synchronous(), hj.Synchronous())]
    if name == "bipartite":
        updates = [(hj.Alternating(), hj.Asynchronous(np.roll(np.arange(N), -10), tie="keep"))]
    for dynamics, twins in updates:
        ends = hj.run(changed, CUES, dynamics, steps=3).state
        assert_array_equal(ends, hj.run(twin, CUES, twins, steps=3).state)


def test_overrides_count_in_real_valued_networks_or_are_refused():
    class Halved(hj.modern.Memory):
        def fields(self, states):
            return super().fields(states) / 2

    class Silent(hj.modern.TwoLayer):
        def fields(self, states):
            return 0 * states

    class Squashed(hj.DenseNetwork):
        def fields(self, states):
            return jnp.tanh(super().fields(states))

    expected = hj.modern.Memory(X, 1).retrieve(REALS) / 2
    assert_allclose(hj.run(Halved(X, 1), REALS, steps=1).state, expected, atol=1e-6)
    silent = Silent(X, hj.modern.Power(2), hj.modern.Power(2))
    assert_allclose(hj.run(silent, REALS, steps=1).state[:, :N], 0.8 * REALS, atol=1e-6)
    for use in (hj.continuous.GradedNetwork, Squashed.matrix, lambda network: 2 * network):
        with pytest.raises(TypeError, match="overrides the fields"):
            use(Squashed(W))


class Loops(hj.Network):
    """Hebb's rule with its diagonal, over so many patterns that a library would do the sums."""

    patterns: jax.Array
    flip: object
    n_units = N

    def fields(self, states):
        return states @ self.patterns.T @ self.patterns

    def couplings(self, n_cues):
        return ByOverlaps(self.patterns.T, self.flip)


class ByOverlaps(hj.Couplings):
    columns: jax.Array
    update: object

    def caches(self, network, states):
        return {"overlaps": states @ self.columns}

    def field(self, cache, unit, spin):
        return self.columns[unit].astype(float) @ cache["overlaps"].astype(float)

    def flip(self, cache, unit, spin, state):
        return {"overlaps": self.update(cache["overlaps"], 2 * spin * self.columns[unit])}


@pytest.mark.parametrize(
    ("update", "fits"),
    [
        (lambda old, change: old + change, True),
        (lambda old, change: (old + change).at[old[0] % 2].add(change.sum() * 0), True),
        (lambda old, change: old + change + jnp.sort(change) // 5000 * 0, False),
    ],
)
def test_couplings_in_ordinary_jax_equal_the_plain_loop(update, fits):
    patterns = jnp.asarray(reference.random_spins(np.random.default_rng(1), 5000, N), jnp.int32)
    patterns = patterns.at[:1500].set(patterns[0]).at[1500:3000].set(patterns[-1])
    network, weights = Loops(patterns, update), np.asarray(patterns.T @ patterns)
    assert couplings_of(network, 1)._fits_kernel() == fits
    expected = [reference.sweep(weights, 0 * BIAS, cue, range(N)) for cue in CUES]
    assert np.any(expected != CUES)
    assert_array_equal(hj.run(network, CUES, IN_TURN, steps=1).state, expected)


@pytest.mark.slow
def test_a_pairwise_network_needs_only_its_raw_fields():
    class Ring(hj.PairwiseNetwork):
        bias: jax.Array
        scale: jax.Array

        def raw_fields(self, states):
            return jnp.roll(states, 1, -1) + jnp.roll(states, -1, -1)

    ring, matrix = Ring(jnp.zeros(N), jnp.array(0.5)), np.roll(np.eye(N, dtype=int), 1, 0)
    twin = hj.DenseNetwork(matrix + matrix.T, scale=0.5)
    assert_same(hj.recall(ring, CUES, key=KEY), hj.recall(twin, CUES, key=KEY))
    assert_array_equal(hj.energy(ring + twin, CUES), 2 * hj.energy(twin, CUES))
