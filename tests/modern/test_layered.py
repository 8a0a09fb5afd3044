"""Layered energies and the Energy Transformer, against plain formulas."""

import equinox as eqx
import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, special

import hopjax as hj
from hopjax.continuous import Descent
from hopjax.modern import (
    ConvSynapse,
    DenseSynapse,
    Layer,
    LayeredNetwork,
    LogCosh,
    LogSumExp,
    Power,
)
from tests.helpers import KEY

RNG = np.random.default_rng(0)
KERNEL, WEIGHTS = RNG.normal(size=(3, 2, 3, 3)) / 3, RNG.normal(size=(12, 4))


def stack():
    layers = {
        "image": Layer(Power(2), (2, 5, 5)),
        "patches": Layer(LogSumExp(2, axis=0), (3, 2, 2)),
        "classes": Layer(LogCosh(1.5), 4),
    }
    synapses = [
        ConvSynapse("image", "patches", KERNEL, stride=2),
        DenseSynapse("patches", "classes", WEIGHTS),
        hj.modern.Synapse("classes", lambda g: g.sum() ** 2),
    ]
    return LayeredNetwork(layers, synapses)


def never_rises(network, states):
    trace = hj.run(
        network, states, Descent(0.02), steps=200, observe=lambda s: hj.energy(network, s)
    ).trace
    return np.diff(trace, axis=0).max() < 1e-4 and (trace[-1] < trace[0]).all()


@pytest.mark.slow
def test_a_stack_has_its_formulas_energy_and_flow():
    network = stack()
    state = {name: RNG.normal(size=like.shape) for name, like in network.like.items()}
    image, patches, classes = state["image"], state["patches"], state["classes"]
    shares, signs = special.softmax(2 * patches, axis=0), np.tanh(1.5 * classes)
    drive = np.array([signal.correlate(image, one, "valid")[0, ::2, ::2] for one in KERNEL])
    leaks = (
        (image**2).sum() / 2,
        (patches * shares).sum() - special.logsumexp(2 * patches, axis=0).sum() / 2,
        classes @ signs - np.log(np.cosh(1.5 * classes)).sum() / 1.5,
    )
    energy = (
        sum(leaks) - (drive * shares).sum() - shares.ravel() @ WEIGHTS @ signs + signs.sum() ** 2
    )
    assert hj.energy(network, state) == pytest.approx(energy, abs=1e-4)
    flow = drive + (WEIGHTS @ signs).reshape(3, 2, 2) - patches
    assert_allclose(network.fields(state)["patches"], flow, atol=1e-5)
    assert_allclose(network.activities(state)["patches"], shares, atol=1e-6)
    images = {"image": RNG.normal(size=(6, 2, 5, 5))}
    assert never_rises(network, images) and hj.recall(network, images).converged.all()


def test_two_layers_are_the_simplest_stack():
    lagrangians = LogSumExp(2), Power(2)
    two = hj.modern.TwoLayer(WEIGHTS, *lagrangians)
    layers = {"h": Layer(lagrangians[0], 12), "v": Layer(lagrangians[1], 4)}
    general = LayeredNetwork(layers, [DenseSynapse("h", "v", WEIGHTS)])
    state = RNG.normal(size=(3, 16))
    parts = dict(zip("vh", two.split(state), strict=True))
    assert_allclose(hj.energy(two, state), hj.energy(general, parts), atol=1e-5)


@pytest.mark.slow
def test_the_energy_transformer_has_its_formulas_energy_and_trains():
    block = hj.modern.EnergyTransformer(5, 6, 2, 7, key=KEY)
    block = eqx.tree_at(lambda b: b.norm, block, hj.modern.LayerNorm(1.3, RNG.normal(size=6)))
    tokens = RNG.normal(size=(5, 6))

    def energy(g):
        queries, keys = (
            np.einsum("hdw,tw->htd", w, g) for w in (block.query_weights, block.key_weights)
        )
        scores = np.where(np.eye(5), -np.inf, np.einsum("hcd,hbd->hcb", queries, keys) / 3**0.5)
        memory = np.square(np.maximum(g @ np.asarray(block.memories).T, 0)).sum() / 2
        return -special.logsumexp(scores, axis=2).sum() * 3**0.5 - memory

    centred = tokens - tokens.mean(1, keepdims=True)
    g = 1.3 * centred / np.sqrt(tokens.var(1, keepdims=True) + 1e-5) + np.asarray(block.norm.shift)
    assert hj.energy(block, tokens) == pytest.approx(energy(g), rel=1e-5)
    nudges = 1e-6 * np.eye(30).reshape(30, 5, 6)
    slopes = [(energy(g + nudge) - energy(g - nudge)) / 2e-6 for nudge in nudges]
    assert_allclose(block.fields(tokens).ravel(), -np.array(slopes), atol=1e-4)
    assert never_rises(block, RNG.normal(size=(3, 5, 6)))

    def loss(block):
        return (hj.run(block, tokens, Descent(0.1), steps=3).state ** 2).mean()

    slope = eqx.filter_grad(loss)(block)
    stepped = eqx.tree_at(lambda b: b.memories, block, block.memories - 1e-3 * slope.memories)
    assert loss(block) - loss(stepped) == pytest.approx(
        1e-3 * float((slope.memories**2).sum()), rel=0.1
    )


def test_synapses_that_do_not_fit_are_named():
    layers = {"a": Layer(Power(2), (2, 5, 5)), "b": Layer(Power(2), (3, 2, 2))}
    for synapse, message in [
        (DenseSynapse("a", "c", WEIGHTS), "joins"),
        (DenseSynapse("a", "b", WEIGHTS), r"need shape \(50, 12\)"),
        (ConvSynapse("a", "b", KERNEL), r"needs shape \(3, 3, 3\)"),
    ]:
        with pytest.raises(ValueError, match=message):
            LayeredNetwork(layers, [synapse])


def test_a_gradient_reaches_what_a_synapse_or_a_lagrangian_closes_over():
    def rest(pull, slope):
        layer = hj.modern.Layer(lambda x: slope * (x**2).sum() / 2, 2)
        synapse = hj.modern.Synapse("h", lambda g: -(pull * g).sum())
        network = hj.modern.LayeredNetwork({"h": layer}, [synapse])
        return network.activities(hj.run(network, {"h": np.zeros(2)}, steps=200).state)["h"].sum()

    np.testing.assert_allclose(jax.grad(rest, (0, 1))(3.0, 5.0), [10, 6], rtol=1e-4)


def test_synapses_may_come_from_a_generator():
    layers = {"h": hj.modern.Layer(hj.modern.Power(2), 2)}
    synapses = (hj.modern.Synapse("h", lambda g: -g.sum()) for _ in range(3))
    assert hj.energy(hj.modern.LayeredNetwork(layers, synapses), {"h": np.ones(2)}) == 1 - 6
