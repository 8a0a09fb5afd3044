"""Dropout, layer norms, a learned β, weights, Sequential, saving, and the dense classifier."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import hopjax as hj
from hopjax.modern import Association, DenseClassifier, Lookup, Pooling
from tests.helpers import KEY

RNG = np.random.default_rng(0)
ROWS = np.float32(RNG.normal(3, 2, (7, 8)))


def test_norms_a_beta_for_each_head_and_the_weights_equal_their_formula():
    layer = Association(2, 8, key=KEY, normalise=True, learn_beta=True)
    layer = eqx.tree_at(lambda one: one.log_beta, layer, jnp.log(jnp.array([1.0, 3.0])))
    normal = (ROWS - ROWS.mean(1, keepdims=True)) / np.sqrt(ROWS.var(1, keepdims=True) + 1e-5)
    q, k, v = (
        (normal @ part.weight.T).reshape(7, 2, 4)
        for part in (layer.query_proj, layer.key_proj, layer.value_proj)
    )
    scores = np.einsum("qhd,khd,h->hqk", q, k, [0.5, 1.5])
    weights = special.softmax(np.where(np.tri(7), scores, -np.inf), -1)
    assert_allclose(layer.weights(ROWS, causal=True), weights, atol=1e-5)
    outputs = (
        np.einsum("hqk,khd->qhd", weights, v).reshape(7, 8) @ np.asarray(layer.output_proj.weight).T
    )
    assert_allclose(layer(ROWS, causal=True), outputs, atol=1e-5)
    slope = jax.grad(lambda one: one(ROWS).sum())(layer)
    assert np.all(slope.log_beta) and np.all(slope.norms[0].weight)
    plain = eqx.tree_at(lambda one: one.norms, layer, None)
    assert_allclose(plain.to_attention()(ROWS, ROWS, ROWS), plain(ROWS), atol=1e-5)


@pytest.mark.parametrize("separation", ["softmax", "sparsemax"])
def test_dropout_has_the_mean_and_variance_of_dropped_weights(separation):
    layer = Association(1, 8, key=KEY, dropout_p=0.25, separation=separation)
    draws = jax.vmap(lambda key: layer(ROWS, key=key))(jax.random.split(KEY, 20_000))
    values = ROWS @ layer.value_proj.weight.T @ layer.output_proj.weight.T
    assert_allclose(draws.mean(0), eqx.nn.inference_mode(layer)(ROWS), atol=0.04)
    assert_allclose(draws.var(0), layer.weights(ROWS)[0] ** 2 @ values**2 / 3, rtol=0.1)
    with pytest.raises(ValueError, match="needs a key"):
        layer(ROWS)


def test_dropout_passes_to_and_from_attention():
    attention = eqx.nn.MultiheadAttention(2, 4, dropout_p=0.1, key=KEY)
    assert Association.from_attention(attention).to_attention().dropout.p == 0.1


def test_a_sequence_of_layers_is_saved_whole(tmp_path):
    options = {"key": KEY, "dropout_p": 0.1, "normalise": True, "learn_beta": True}
    layers = (
        Association(2, 8, **options),
        Lookup(2, 8, 5, **options),
        Pooling(2, 8, steps=2, **options),
    )
    model = eqx.nn.Sequential(layers)
    hj.save(tmp_path / "model", model)
    opened = hj.load(tmp_path / "model")
    assert eqx.tree_equal(opened, model)
    assert_array_equal(opened(ROWS, key=KEY), model(ROWS, key=KEY))
    assert_allclose(layers[2].weights(ROWS).sum(-1), np.ones((2, 1)), atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("power", [2, 20])
def test_the_classifier_is_an_energy_difference_and_learns(power):
    prototypes, labels = RNG.choice([-1.0, 1.0], (4, 100)), RNG.integers(4, size=600)
    inputs = prototypes[labels] * RNG.choice([-1, 1], (600, 100), p=[0.1, 0.9])
    model = DenseClassifier(100, 4, 20, power, key=KEY).train(inputs[:400], labels[:400], key=KEY)
    assert (np.argmax(model(inputs[400:]), 1) == labels[400:]).mean() > 0.95

    def energy(label_units):
        overlaps = np.asarray(model.memories, float) @ np.r_[inputs[0], label_units]
        return -(np.maximum(overlaps / model.temperature, 0) ** power).sum()

    saved = [energy(-np.ones(4)) - energy(2 * row - 1) for row in np.eye(4)]
    assert_allclose(model(inputs[0]), np.tanh(saved), atol=2e-3)


def test_the_classifier_loses_no_class_at_a_high_power_on_wide_centred_inputs():
    for key in jax.random.split(KEY, 10):
        prototypes, labels = RNG.choice([-1.0, 1.0], (5, 700)), np.arange(300) % 5
        inputs = prototypes[labels] * RNG.choice([-1, 1], (300, 700), p=[0.1, 0.9])
        model = DenseClassifier(700, 5, 10, 30, key=key)
        model = model.train(inputs[:200], labels[:200], key=key)
        assert (np.argmax(model(inputs[200:]), 1) == labels[200:]).all()


def test_bad_examples_and_options_are_refused():
    model, rows, labels = DenseClassifier(4, 2, 3, key=KEY), np.ones((5, 4)), np.zeros(5, int)
    for inputs, classes, message in [
        (rows, labels[:, None], "a label for each"),
        (rows, labels + 2, "from 0 to 1"),
        (255 * rows, labels, "Scale them"),
        (rows[:, :3], labels, "4 units"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.loss(inputs, classes)
    with pytest.raises(ValueError, match="needs distances"):
        hj.modern.Association(2, 8, key=KEY, separation=hj.modern.Epanechnikov())
    with pytest.raises(TypeError, match="dropout_p comes from"):
        hj.modern.Association.from_attention(
            eqx.nn.MultiheadAttention(2, 8, key=KEY), dropout_p=0.5
        )


def test_a_bfloat16_layer_is_saved_whole(tmp_path):
    layer = hj.modern.Association(2, 8, key=KEY, dtype=jax.numpy.bfloat16)
    hj.save(tmp_path / "layer", layer)
    assert eqx.tree_equal(hj.load(tmp_path / "layer"), layer)
