"""One step of the default tour network, against the equations in the manual."""

import equinox as eqx
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import shortest_path

from hopjax.tsp import annealing
from hopjax.tsp.wiring import as_distance_table
from tests.helpers import KEY

N, STEPS = 9, 100
RNG = np.random.default_rng(0)
POINTS = RNG.random((N, 2))
PLANAR = np.linalg.norm(POINTS[:, None] - POINTS, axis=-1)
LOPSIDED = RNG.random((N, N)) * (1 - np.eye(N))


def sinkhorn(weights):
    for _ in range(10_000):
        weights = weights / weights.sum(1, keepdims=True)
        weights = weights / weights.sum(0, keepdims=True)
    return weights


def potentials_by_the_manual(distances, V, u, t, b, noise):
    paths, others = shortest_path(distances), ~np.eye(N, dtype=bool)
    d = paths - paths[others].min()
    ranked = np.sort(np.minimum(d, d.T)[others].reshape(N, -1))
    np.fill_diagonal(d, ranked[:, 0])
    spacing = ranked[:, 3] - ranked[:, 0]
    centring = np.eye(N) - 1 / N
    hot, cold = 0.3 * 2 * np.linalg.norm(centring @ d @ centring, 2) / N, 0.08 * spacing.mean()

    c = min(t / 0.9, 1)
    T = hot * (cold / hot) ** c
    sigma = np.clip(np.log(hot / T) / 4, c, 1) ** 2
    s = np.prod(1 / (V**2).sum(0)) ** (1 / N)
    between = (np.arange(N) - np.arange(N)[:, None] - 1) % N
    K = np.exp(-between / (0.3 * (s - 1) + 0.01))
    K /= K.sum(0)
    D = d + np.minimum(distances - paths, T * np.exp(1 + 5 * t**4 + 6 * (1 - b) ** 2))
    a = sigma * d.diagonal() / 2 + c**8 * spacing + ((16 * N) ** max(10 * t - 9, 0) - 1) * T
    shaken = V + b * (1 - sigma) * np.sqrt(s * V * (1 - V)) * noise / 2
    h = a[:, None] * V - D.T @ (shaken @ K + sigma * V / 4) - D @ (shaken @ K.T + sigma * V / 4)
    return u + 0.8 * (h - u) + (1.01 - c**2) * T * noise, T


@pytest.mark.slow
@pytest.mark.parametrize("distances", [PLANAR, LOPSIDED], ids=["planar", "lopsided"])
@pytest.mark.parametrize("index", [0, 50, 94])
def test_one_step_follows_the_manual(distances, index):
    network, dynamics = (
        annealing.NormalisedNetwork(as_distance_table(distances)),
        annealing.Annealing(STEPS, KEY[None]),
    )
    outputs = sinkhorn(RNG.random((N, N)) ** 3)
    before = dynamics.init(network, jnp.asarray(outputs.reshape(1, -1), "f"))
    after = eqx.filter_jit(dynamics.step)(network, before, jnp.asarray(index), KEY[None])

    noise = np.asarray(annealing._noise(KEY, jnp.zeros((N, N))))
    start, boldness = np.asarray(before.cache.potentials[0]), float(dynamics.boldness[0])
    potentials, temperature = potentials_by_the_manual(
        distances, outputs, start, (index + 1) / STEPS, boldness, noise
    )
    assert_allclose(after.cache.potentials[0], potentials, atol=1e-5)
    # However far Sinkhorn's iteration has come, it only rescales rows and columns.
    ends = np.asarray(after.states, float).reshape(N, N)
    assert_allclose(ends.sum(0), 1, atol=1e-5)
    if index == 0:
        assert_allclose(
            ends, sinkhorn(np.exp((potentials - potentials.max()) / temperature)), atol=0.01
        )
