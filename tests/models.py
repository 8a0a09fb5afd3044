"""Every built-in network and dynamics, small, with many ties."""

import jax
import jax.numpy as jnp
import numpy as np

import hopjax as hj
from hopjax.classic import boltzmann
from hopjax.cycles.rivals import SynchronousNetwork
from tests.helpers import KEY
from tests.reference import random_spins

N = 24
_rng = np.random.default_rng(0)
X, CUES = random_spins(_rng, 6, N), random_spins(_rng, 5, N)
W, BIAS = _rng.integers(-2, 3, (N, N)), _rng.integers(-1, 2, N)
CITIES = hj.tsp.from_coordinates(_rng.random((4, 2)))


def sparse():
    return hj.SparseNetwork.from_matrix(W * (np.abs(W) == 2), BIAS)


def rings():
    return hj.cycles.sparse(KEY, [3, 5], 3, 3)


SPIN_NETWORKS = {
    "dense": lambda: hj.DenseNetwork(W, BIAS),
    "tenths": lambda: hj.DenseNetwork(W / 10),
    "sparse": sparse,
    "synchronous": lambda: SynchronousNetwork(W),
    "hebbian": lambda: hj.classic.hebbian(X),
    "hebbian overlaps": lambda: hj.classic.hebbian(X[:1], bias=BIAS / N),
    "projection": lambda: hj.classic.projection(X),
    "dreaming": lambda: hj.classic.dreaming(X),
    "learned": lambda: hj.classic.clipped(X),
    "storkey": lambda: hj.classic.storkey(X),
    "bipartite": lambda: hj.BipartiteNetwork(W[:10, :14], BIAS),
    "bidirectional": lambda: hj.classic.BidirectionalMemory(X[:, :10], X[:, 10:]),
    "machine": lambda: boltzmann.Machine.random(KEY, 20, 4),
    "restricted": lambda: boltzmann.RestrictedMachine(W[:10, :14] / 4),
    "dense memory": lambda: hj.modern.DenseMemory(X),
    "exponential": lambda: hj.modern.ExponentialMemory(X),
    "dense rings": lambda: hj.cycles.dense([2, 4], 4),
    "sparse rings": rings,
    "attacked rings": lambda: hj.cycles.attack(KEY, rings(), 1),
    "sequence": lambda: hj.cycles.sequence(X),
    "polynomial sequence": lambda: hj.cycles.sequence(X, 3),
    "overlap sequence": lambda: hj.cycles.sequence(X, rule="exponential"),
    "outer products": lambda: hj.classic.hebbian(X, weights=[1, 2, -1, 0.5, 1, 1]),
    "bidirectional projection": lambda: hj.classic.BidirectionalProjection(X[:, :10], X[:, 10:]),
    "nearest": lambda: hj.measure.nearest_neighbour(X),
    "overlap": lambda: hj.OverlapNetwork(X, lambda m: m**3),
    "sum": lambda: hj.classic.hebbian(X, scale=0.1) + 0.3 * sparse(),
}


def spin_dynamics(network, **settings):
    """Each kind of update that can move this network."""
    kinds = [hj.Asynchronous, hj.Synchronous] + [hj.Alternating] * hasattr(network, "split")
    return [kind(**settings) for kind in kinds]


def cooling(step):
    return 0.5 * (step < 4).astype(float)


def _graded():
    return hj.continuous.GradedNetwork(hj.classic.hebbian(X), gain=3)


def _rising(step):
    return 1 + step.astype(float)


REALS = CUES / 4
# A network, states and a dynamics, for every built-in dynamics.
RUNS = {
    "asynchronous": lambda: (hj.classic.hebbian(X), CUES, hj.Asynchronous(temperature=0.8)),
    "cooling": lambda: (hj.DenseNetwork(W / 4), CUES, hj.Asynchronous(temperature=cooling)),
    "synchronous": lambda: (sparse(), CUES, hj.Synchronous(temperature=2.0)),
    "leaping": lambda: (rings(), CUES, hj.Synchronous()),
    "alternating": lambda: (SPIN_NETWORKS["restricted"](), CUES, hj.Alternating(temperature=1)),
    "noisy": lambda: (rings(), CUES, hj.cycles.Noisy(0.2)),
    "forced": lambda: (rings(), CUES, hj.cycles.ForcedWrong(X[0, :8], np.arange(N) % 3 == 0)),
    "euler": lambda: (_graded(), REALS, hj.continuous.Euler(0.1, gain=_rising)),
    "adaptive": lambda: (_graded(), REALS, hj.continuous.Adaptive(0.1)),
    "retrieval": lambda: (hj.modern.Memory(X, 0.05), REALS, hj.modern.Retrieval()),
    "layered": lambda: (
        hj.modern.TwoLayer(X, hj.modern.LogSumExp(0.1), hj.modern.Power(2)),
        REALS,
        hj.modern.Layered(),
    ),
    "chaotic": lambda: (hj.tsp.chen_aihara(CITIES), REALS[:, :16] / 100, hj.tsp.Chaotic()),
}


class Delayed(hj.Dynamics):
    """s ← sign h(s of two steps ago). Its memory has the cues on its second axis."""

    stops_early = True

    def init(self, network, states):
        return hj.Carry(states, jnp.stack([states, states]))

    def step(self, network, carry, index, key):
        states = jnp.where(network.fields(carry.cache[0]) >= 0, 1, -1)
        return hj.Carry(states, jnp.stack([carry.cache[1], carry.states]))


def own_keys(n_cues):
    return jax.random.split(KEY, n_cues)
