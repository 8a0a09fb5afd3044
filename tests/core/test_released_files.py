"""Saved networks of the other families open whole, and equal a fresh build."""

from pathlib import Path

import equinox as eqx
import jax
import numpy as np
import pytest

import hopjax as hj
from hopjax.core.registry import CLASSES
from tests.helpers import KEY
from tests.reference import spins

RELEASED = Path(__file__).parent.parent / "saved"
X, W = spins("+-+-", "++--"), np.array([[0, 1, 2], [1, 0, 3], [2, 3, 0]])


@hj.register("test cube")
class Cube(eqx.Module):
    def __call__(self, overlaps):
        return overlaps**3


BUILDS = {
    "learned": lambda: hj.classic.clipped(X),
    "storkey": lambda: hj.classic.storkey(X),
    "dreaming": lambda: hj.classic.dreaming(X),
    "bipartite": lambda: hj.BipartiteNetwork(W[:2], 0.5, 2),
    "bidirectional": lambda: hj.classic.BidirectionalMemory(X, X[:, :3]),
    "boltzmann": lambda: hj.classic.boltzmann.Machine(W, 0.5, n_hidden=1),
    "restricted-boltzmann": lambda: hj.classic.boltzmann.RestrictedMachine(W[:2], 0.5),
    "graded": lambda: hj.tsp.hopfield_tank(W, gain=2),
    "modern": lambda: hj.modern.Memory(W, 2, [1, 1, 0], values=W, score="cosine"),
    "dense-associative": lambda: hj.modern.DenseMemory(X, 30, rectified=True),
    "exponential": lambda: hj.modern.ExponentialMemory(X, 0.5),
    "two-layer": lambda: hj.modern.TwoLayer(W, hj.modern.LogSumExp(2), hj.modern.Power(2)),
    "sum": lambda: hj.DenseNetwork(W) + 0.5 * hj.classic.hebbian(X[:, :3]),
    "overlap": lambda: hj.OverlapNetwork(X, Cube(), X[::-1]),
    "outer-products": lambda: hj.classic.hebbian(X, weights=[1, -0.5]),
    "bidirectional-projection": lambda: hj.classic.BidirectionalProjection(X, X[:, :3]),
    "overlap-sequence": lambda: hj.cycles.sequence(X, rule="exponential"),
    "unequal-rings": lambda: hj.cycles.dense([2], [1, 3]),
    "top-k": lambda: hj.modern.Memory(W, 2, separation=hj.modern.TopK(2)),
    "polynomial-memory": lambda: hj.modern.Memory(W, 2, separation=hj.modern.Polynomial(2)),
    "epanechnikov": lambda: hj.modern.Memory(W, 0.1, score="distance", separation="epanechnikov"),
    "layered": lambda: hj.modern.LayeredNetwork(
        {
            "a": hj.modern.Layer(hj.modern.LogCosh(2), (1, 3)),
            "b": hj.modern.Layer(hj.modern.LayerNorm(), (1, 3)),
        },
        [
            hj.modern.DenseSynapse("a", "b", W),
            hj.modern.ConvSynapse("a", "b", [[[2]]]),
            hj.modern.Synapse("a", hj.modern.Power(4)),
        ],
    ),
    "energy-transformer": lambda: hj.modern.EnergyTransformer(2, 4, 2, 3, key=KEY),
}
OPTIONS = {"key": KEY, "dropout_p": 0.1, "normalise": True, "learn_beta": True}
LAYERS = {
    "layers": lambda: eqx.nn.Sequential(
        [hj.modern.Lookup(1, 3, 2, **OPTIONS), hj.modern.Pooling(1, 3, **OPTIONS)]
    ),
    "classifier": lambda: hj.modern.DenseClassifier(3, 2, 4, key=KEY),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BUILDS)
def test_files_of_format_version_one_open(name):
    opened, fresh = hj.load(RELEASED / f"{name}-1.npz"), BUILDS[name]()
    assert jax.tree.structure(opened) == jax.tree.structure(fresh)
    state = np.resize([1, 1, -1], fresh.n_units)
    np.testing.assert_allclose(opened.fields(state), fresh.fields(state), atol=1e-6, rtol=1e-5)


@pytest.mark.parametrize("name", LAYERS)
def test_saved_layers_open(name):
    opened, fresh = hj.load(RELEASED / f"{name}-1.npz"), LAYERS[name]()
    assert jax.tree.structure(opened) == jax.tree.structure(fresh)
    np.testing.assert_allclose(opened(W, key=KEY), fresh(W, key=KEY), atol=1e-6)


def test_every_registered_class_is_in_a_released_file():
    headers = "".join(np.load(path)["header"].item() for path in RELEASED.glob("*.npz"))
    ours = [name for name, cls in CLASSES.items() if cls.__module__.startswith("hopjax")]
    assert len(ours) > 20 and [name for name in ours if f'"{name}"' not in headers] == []
